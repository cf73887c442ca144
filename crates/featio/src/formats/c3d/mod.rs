//! The binary files of the C3D video network and of Caffe, on which it is built.

pub mod blob;
pub mod mean;
#[cfg(test)]
mod tests;

//! Writes records as they are made, into an output that survives an interruption.

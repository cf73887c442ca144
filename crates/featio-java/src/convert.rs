//! Java's strings and arrays to and from Rust's.
//!
//! Java lacks the unsigned types and `f16`. Their bits travel in the signed type of the same size.

use featio::{Dtype, Values};
use featio_cli::embedded::{Array, Failure};
use jni::Env;
use jni::objects::{JLongArray, JObject, JObjectArray, JPrimitiveArray, JString};

use crate::call::{Result, Thrown};

/// Evaluates `$body` with `$T` naming the element of the Java array that carries a [`Dtype`].
macro_rules! with_java_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_java_type!(@ $dtype, $T, $body,
            (Dtype::F32, _) => f32, (Dtype::F64, _) => f64,
            (_, 1) => i8, (_, 2) => i16, (_, 4) => i32, _ => i64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($case:pat => $type:ty),*) => {
        match ($dtype, $dtype.size()) { $($case => { type $T = $type; $body })* }
    };
}

/// `what` names the argument in the error for null.
pub fn string(env: &Env, string: &JString, what: &str) -> Result<String> {
    if string.is_null() {
        return Err(Thrown::new(format!("{what} is null")));
    }
    Ok(string.try_to_string(env)?)
}

pub fn options(env: &Env, options: &JString) -> Result<String> {
    if options.is_null() { Ok(String::new()) } else { Ok(options.try_to_string(env)?) }
}

pub fn dtype(env: &Env, name: &JString) -> Result<Dtype> {
    Ok(string(env, name, "the type")?.parse().map_err(Failure::from)?)
}

/// The sizes, unless none are given.
pub fn shape(env: &Env, shape: &JLongArray) -> Result<Option<Vec<usize>>> {
    if shape.is_null() || shape.len(env)? == 0 {
        return Ok(None);
    }
    let mut sizes = vec![0; shape.len(env)?];
    shape.get_region(env, 0, &mut sizes)?;
    let unsigned = |&size: &i64| {
        usize::try_from(size).map_err(|_| Thrown::new(format!("{size} is not a size")))
    };
    sizes.iter().map(unsigned).collect::<Result<_>>().map(Some)
}

/// The values of a Java array. Borrowing them instead would hold up the garbage collector, and so
/// every other thread, for as long as a file is read or written.
pub struct Copied {
    dtype: Dtype,
    values: Values,
}

impl Copied {
    pub fn new(env: &Env, array: JObject, dtype_name: &JString) -> Result<Self> {
        if array.is_null() {
            return Err(Thrown::new("the data is null"));
        }
        let dtype = dtype(env, dtype_name)?;
        let values = with_java_type!(dtype, T => {
            let array = env.cast_local::<JPrimitiveArray<T>>(array)?;
            let mut values = bytemuck::try_zeroed_vec::<T>(array.len(env)?)
                .map_err(|()| Thrown::new("out of memory: there is no room to copy the values"))?;
            array.get_region(env, 0, &mut values)?;
            Values::from(values)
        });
        Ok(Self { dtype, values })
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn array<'a>(&'a self, shape: &'a [usize]) -> Array<'a> {
        Array { dtype: self.dtype, bytes: self.values.as_bytes(), shape }
    }
}

pub fn primitive_array<'local>(env: &mut Env<'local>, values: &Values) -> Result<JObject<'local>> {
    let count = values.len();
    if i32::try_from(count).is_err() {
        let hint = "hint: read them in parts, with --rows";
        return Err(Thrown::new(format!("{count} values do not fit in a Java array\n{hint}")));
    }
    with_java_type!(values.dtype(), T => {
        let array = JPrimitiveArray::<T>::new(env, count)?;
        array.set_region(env, 0, bytemuck::cast_slice(values.as_bytes()))?;
        Ok(array.into())
    })
}

pub fn shape_array<'local>(env: &mut Env<'local>, shape: &[usize]) -> Result<JObject<'local>> {
    let sizes: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    primitive_array(env, &sizes.into())
}

pub fn string_array<'local>(env: &mut Env<'local>, texts: &[String]) -> Result<JObject<'local>> {
    let array = JObjectArray::<JString>::new(env, texts.len(), JString::null())?;
    for (index, text) in texts.iter().enumerate() {
        let string = env.new_string(text)?;
        array.set_element(env, index, &string)?;
        // A native method may hold only a few references, and there may be a million ids.
        env.delete_local_ref(string);
    }
    Ok(array.into())
}

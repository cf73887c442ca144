//! The native methods of `java/featio/Native.java`.

mod call;
mod convert;

use std::path::Path;

use featio_cli::embedded::{self, Actual, Failure};
use jni::objects::{JLongArray, JObject, JString};
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};

use crate::call::{Result, Thrown, call};
use crate::convert::{Copied, primitive_array, shape_array, string, string_array};

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_read<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    path: JString<'local>,
    options: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let path = string(env, &path, "the file name")?;
        let options = convert::options(env, &options)?;
        let (records, warnings) = embedded::read(Path::new(&path), &options)?;
        if records.dtype().is_complex() {
            return Err(Thrown::new(format!("{path}: Java has no array for its complex numbers")));
        }
        let annotations = records.columns();
        let values = primitive_array(env, records.values())?;
        let dtype = env.new_string(records.dtype().name())?;
        let shape = shape_array(env, &records.shape())?;
        let classes = string_array(env, &annotations.classes().unwrap_or_default())?;
        let label_ids = primitive_array(env, &annotations.label_ids().unwrap_or_default().into())?;
        let sources = string_array(env, &annotations.sources())?;
        let source_ids = primitive_array(env, &annotations.source_ids().into())?;
        let ids = string_array(env, annotations.ids().unwrap_or_default())?;
        let warnings = string_array(env, &warnings)?;
        let parts = [
            &values,
            &*dtype,
            &shape,
            &classes,
            &label_ids,
            &sources,
            &source_ids,
            &ids,
            &warnings,
        ];
        Ok(env.new_object(
            jni_str!("featio/Records"),
            jni_sig!(
                "(Ljava/lang/Object;Ljava/lang/String;[J[Ljava/lang/String;[I[Ljava/lang/String;[I[Ljava/lang/String;[Ljava/lang/String;)V"
            ),
            &parts.map(JValue::Object),
        )?)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_readBytes<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    path: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let path = string(env, &path, "the file name")?;
        let bytes = std::fs::read(&path)
            .map_err(|error| Failure::could_not_run(format!("{path}: {error}")))?;
        primitive_array(env, &bytes.into())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_cast<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    values: JObject<'local>,
    dtype: JString<'local>,
    wanted: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let values = Copied::new(env, values, &dtype)?;
        let wanted = convert::dtype(env, &wanted)?;
        let cast = embedded::cast(values.array(&[values.len()]), wanted)?;
        primitive_array(env, cast.values())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_write<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    path: JString<'local>,
    values: JObject<'local>,
    dtype: JString<'local>,
    shape: JLongArray<'local>,
    options: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let path = string(env, &path, "the file name")?;
        let values = Copied::new(env, values, &dtype)?;
        let shape = convert::shape(env, &shape)?.unwrap_or_else(|| vec![values.len()]);
        let options = convert::options(env, &options)?;
        let warnings = embedded::write(Path::new(&path), values.array(&shape), &options)?;
        string_array(env, &warnings)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_compareValues<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    values: JObject<'local>,
    dtype: JString<'local>,
    expected: JString<'local>,
    options: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let values = Copied::new(env, values, &dtype)?;
        compare(env, Actual::Array(values.array(&[values.len()])), &expected, &options)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_featio_Native_compareFiles<'local>(
    env: EnvUnowned<'local>,
    _: JObject<'local>,
    actual: JString<'local>,
    expected: JString<'local>,
    options: JString<'local>,
) -> JObject<'local> {
    call(env, |env| {
        let actual = string(env, &actual, "the result's file name")?;
        compare(env, Actual::Path(Path::new(&actual)), &expected, &options)
    })
}

fn compare<'local>(
    env: &mut Env<'local>,
    actual: Actual,
    expected: &JString,
    options: &JString,
) -> Result<JObject<'local>> {
    let expected = string(env, expected, "the reference's file name")?;
    let options = convert::options(env, options)?;
    let verdict = embedded::compare(actual, Path::new(&expected), &options)?;
    let report = env.new_string(&verdict.report)?;
    let warnings = string_array(env, &verdict.warnings)?;
    Ok(env.new_object(
        jni_str!("featio/Comparison"),
        jni_sig!("(ZLjava/lang/String;[Ljava/lang/String;)V"),
        &[JValue::Bool(verdict.ok), JValue::Object(&report), JValue::Object(&warnings)],
    )?)
}

//! Running a native method: every failure, a panic too, leaves as a `FeatioException`.

use featio_cli::embedded::{Failure, catching_panics};
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::JObject;
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, jni_str};

/// A failure of featio or of the JVM.
pub struct Thrown(Failure);

pub type Result<T> = std::result::Result<T, Thrown>;

impl Thrown {
    pub fn new(message: impl ToString) -> Self {
        Self(Failure::could_not_run(message))
    }
}

impl From<Failure> for Thrown {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl From<jni::errors::Error> for Thrown {
    fn from(error: jni::errors::Error) -> Self {
        Self::new(error)
    }
}

pub fn call<'local>(
    mut env: EnvUnowned<'local>,
    work: impl FnOnce(&mut Env<'local>) -> Result<JObject<'local>>,
) -> JObject<'local> {
    let outcome = env.with_env(|env| {
        catching_panics(|| work(env).map_err(|thrown| thrown.0)).or_else(|failure| {
            // An exception of the JVM's own, such as OutOfMemoryError, says more than ours would.
            if !env.exception_check() {
                env.throw_new(jni_str!("featio/FeatioException"), JNIString::new(failure.message))?;
            }
            Err(jni::errors::Error::JavaException)
        })
    });
    // This policy lets a pending exception through.
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

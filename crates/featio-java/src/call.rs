//! Running a native method: every failure, a panic too, leaves as a `FeatioException`.

use featio_cli::embedded::{Failure, catching_panics};
use jni::errors::{JniError, ThrowRuntimeExAndDefault};
use jni::objects::JObject;
use jni::strings::JNIString;
use jni::{Env, EnvUnowned};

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
        match error {
            jni::errors::Error::JniCall(JniError::NoMemory) => Self::new(
                "out of memory: the Java heap has no room for the result\n\
                 hint: raise it with -Xmx, or read in parts with --rows",
            ),
            other => Self::new(other),
        }
    }
}

/// Leaves an exception pending, whatever happens. If the heap has no room for ours, the JVM puts an
/// `OutOfMemoryError` in its place. The crate's own `throw_new` would clear that one, and the native
/// method would return null.
fn throw(env: &mut Env, message: String) {
    let message = JNIString::new(message);
    let raw = env.get_raw();
    // SAFETY: `raw` is this thread's environment, no exception is pending, and both strings are
    // modified UTF-8 that ends in a NUL.
    unsafe {
        let class = ((**raw).v1_1.FindClass)(raw, c"featio/FeatioException".as_ptr());
        if !class.is_null() {
            ((**raw).v1_1.ThrowNew)(raw, class, message.as_ptr());
        }
    }
}

pub fn call<'local>(
    mut env: EnvUnowned<'local>,
    work: impl for<'frame> FnOnce(&mut Env<'frame>) -> Result<JObject<'frame>>,
) -> JObject<'local> {
    let outcome = env.with_env(|env| {
        // What a failed call has made goes with its frame, which leaves room for the exception.
        let in_frame = || {
            let made = env.with_local_frame_returning_local::<_, JObject, _>(16, work);
            made.map_err(|thrown| thrown.0)
        };
        catching_panics(in_frame).map_err(|failure| {
            // An exception of the JVM's own says more than ours would.
            if !env.exception_check() {
                throw(env, failure.message);
            }
            jni::errors::Error::JavaException
        })
    });
    // This policy lets a pending exception through.
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

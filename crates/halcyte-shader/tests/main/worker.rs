//! The compiler's own crashes, hangs and appetite stay in its worker process.

use std::time::Duration;

use halcyte_shader::{Compiler, CompilerFailure, CompilerOptions, Error};

use crate::{COMPUTE, assert_mentions, compile};

/// Each macro of `kernel` names the one before it twice, so this takes years to expand to nothing.
const HANGS: &str = "NOTHING_60 args.y[0] = 0;";

const BODY_LINE: u32 = 69;

/// A kernel whose `body` is on [`BODY_LINE`].
fn kernel(body: &str) -> String {
    let macros: String = (0..60).map(|n| format!("#define NOTHING_{} NOTHING_{n} NOTHING_{n}\n", n + 1)).collect();
    format!(
        "#define NOTHING_0\n{macros}import halcyte;
        interface IFault {{ int code(); }}
        struct Code : IFault {{ int code() {{ return 9; }} }}
        struct Args {{ SpanMut<int> y; }}
        {COMPUTE} void fine(uniform Args args) {{ args.y[0] = 1; }}
        {COMPUTE} void main(uniform Args args) {{
            args.y[1] = 2;
            {body}
            args.y[2] = 3;
        }}"
    )
}

fn options() -> CompilerOptions {
    CompilerOptions::default().no_cache()
}

/// How the compile fails, and on which line. The same compiler must then still work.
#[track_caller]
fn failure(options: CompilerOptions, source: &str) -> (CompilerFailure, Vec<u32>, String) {
    let compiler = Compiler::new(options);
    let error = compiler.compile("test.slang", source).unwrap_err();
    assert_eq!(compiler.compile("test.slang", &kernel("")).unwrap().entries().len(), 2);
    let message = error.to_string();
    let Error::CompilerFailed { failure, statements, .. } = error else { panic!("{message}") };
    (failure, statements.iter().map(|location| location.line).collect(), message)
}

#[test]
fn a_crash_is_an_error_with_its_line() {
    let deep = format!("args.y[0] = {}1;", "~".repeat(1 << 20));
    let (failure, lines, message) = failure(options(), &kernel(&deep));
    assert!(matches!(failure, CompilerFailure::Crash(_)) && lines == [BODY_LINE], "{message}");
    assert_mentions(message, &["test.slang:69", "crashed"]);
}

#[test]
fn a_hang_ends_at_the_time_limit_with_its_line() {
    let limit = Duration::from_secs(3);
    let (failure, lines, message) = failure(options().time_limit(limit), &kernel(HANGS));
    assert!(failure == CompilerFailure::TimeLimit(limit) && lines == [BODY_LINE], "{message}");
}

/// Slang 2026.12 crashes or hangs on this, as it happens.
#[test]
fn catching_an_interface_is_an_error_with_its_line() {
    let body = "do { IFault e = Code(); throw e; } catch (IFault caught) { args.y[0] = caught.code(); }";
    let (_, lines, message) = failure(options().time_limit(Duration::from_secs(3)), &kernel(body));
    assert_eq!(lines, [BODY_LINE], "{message}");
}

#[test]
fn a_compiler_that_passes_its_memory_limit_is_stopped() {
    let error = Compiler::new(options().memory_limit(1 << 20)).compile("test.slang", &kernel(HANGS)).unwrap_err();
    assert!(matches!(error, Error::CompilerFailed { failure: CompilerFailure::MemoryLimit(0x10_0000), .. }), "{error}");
}

#[test]
fn a_sum_of_3000_terms_gives_its_value_or_ends_at_a_limit_with_its_line() -> halcyte::Result<()> {
    let terms: Vec<_> = (0..3000).map(|index| format!("args.y[{index}]")).collect();
    let compiler = Compiler::new(options().memory_limit(512 << 20).time_limit(Duration::from_secs(10)));
    let shader = match compiler.compile("test.slang", &kernel(&format!("args.y[0] = {};", terms.join(" + ")))) {
        Err(Error::CompilerFailed { statements, .. }) if statements.len() == 1 && statements[0].line == BODY_LINE => {
            return Ok(());
        }
        other => other?,
    };
    let device = halcyte_testing::gpu();
    let (pipeline, y) =
        (device.compute_pipeline::<halcyte::DynArgs>(&shader, "main")?, device.buffer_from(&[2; 3000])?);
    let mut encoder = device.encoder()?;
    encoder.dispatch(&pipeline, pipeline.args().set_span("y", y.span())?, [1; 3])?;
    encoder.submit()?;
    assert_eq!(y.read()?[0], 6000);
    Ok(())
}

#[test]
fn an_error_that_names_no_line_is_given_one_through_calls() {
    let error = compile(
        "struct Args { SpanMut<uint> y; }
         void count(Args args) {
             let at = uint2(args.y[1]);
             args.y[0] = asDynamicUniform(at.x);
         } @compute void main(uniform Args args) {
             count(args);
             args.y[1] = 0;
         }",
    );
    assert_mentions(error.unwrap_err(), &["TreatAsDynamicUniform", "test.slang:5", "test.slang:8"]);
}

#[test]
fn a_worker_that_is_missing_or_is_none_is_named() {
    let compile = |program: &str, arguments: &[&str]| {
        Compiler::new(options().worker(program, arguments)).compile("test.slang", &kernel(""))
    };
    let error = compile("no-such-program", &[]).unwrap_err();
    assert!(matches!(error, Error::CompilerUnusable { .. }));
    assert_mentions(error, &["no-such-program", "did not start"]);
    #[cfg(unix)]
    {
        assert_mentions(compile("sh", &["-c", "echo goodbye; exit 3"]).unwrap_err(), &["status: 3", "goodbye"]);
        let this = std::env::current_exe().unwrap();
        compile("sh", &["-c", "printf 'a wrapper that prints'; exec \"$0\"", this.to_str().unwrap()]).unwrap();
    }
}

/// Each test here runs again as a program of its own, whose only children are its workers.
#[cfg(target_os = "linux")]
mod alone {
    use std::process::{Child, Command, Stdio};
    use std::{env, fs, thread};

    use super::*;

    const ALONE: &str = "HALCYTE_TEST_ALONE";

    /// The other process, unless this is it.
    fn run_alone() -> Option<Child> {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact"]).env(ALONE, "1").stdout(Stdio::piped());
        env::var_os(ALONE).is_none().then(|| command.spawn().unwrap())
    }

    /// The parent of a process that has not ended, and the hundredths of a second for which it has run.
    fn status(id: u32) -> Option<(u32, u32)> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit(") ").next()?.split(' ').collect();
        (fields[0] != "Z").then(|| (fields[1].parse().unwrap(), fields[11].parse().unwrap()))
    }

    fn children(parent: u32) -> Vec<u32> {
        let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        ids.filter(|&id| status(id).is_some_and(|status| status.0 == parent)).collect()
    }

    fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
        (0..1500)
            .find_map(|_| found().ok_or_else(|| thread::sleep(Duration::from_millis(20))).ok())
            .expect("it never came")
    }

    #[test]
    fn a_worker_is_reused_and_one_that_was_killed_is_replaced() {
        if let Some(child) = run_alone() {
            return assert_mentions(
                String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(),
                &["ok. 1 passed"],
            );
        }
        let workers_after = |body| {
            Compiler::new(options())
                .compile("test.slang", &kernel(body))
                .map(drop)
                .ok()
                .zip(Some(children(std::process::id())))
        };
        let first = workers_after("").unwrap().1;
        assert!(first.len() == 1 && workers_after("oops;").is_none());
        assert_eq!(workers_after("").unwrap().1, first);
        assert!(Command::new("sh").args(["-c", &format!("kill -9 {}", first[0])]).status().unwrap().success());
        let second = workers_after("").unwrap().1;
        assert!(second.len() == 1 && second != first);
    }

    #[test]
    fn a_hang_holds_up_no_other_compile_and_ends_with_its_parent() {
        let Some(mut child) = run_alone() else {
            let hung = thread::spawn(|| Compiler::new(options()).compile("test.slang", &kernel(HANGS)));
            wait_for(|| children(std::process::id()).pop());
            Compiler::new(options()).compile("test.slang", &kernel("")).unwrap();
            return drop(hung.join());
        };
        let cores = thread::available_parallelism().unwrap().get();
        let workers = wait_for(|| {
            let workers = children(child.id());
            (workers.len() == cores.min(2) && workers.iter().any(|&id| status(id).is_some_and(|status| status.1 > 100)))
                .then_some(workers)
        });
        child.kill().unwrap();
        child.wait().unwrap();
        wait_for(|| workers.iter().all(|&id| status(id).is_none()).then_some(()));
    }
}

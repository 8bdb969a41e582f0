//! The library, and above all its JIT, as a program that embeds it would use it.

#![expect(unsafe_code, reason = "the tests call the code that they compile")]

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, Mutex};
use std::{fs, thread};

use coldcast::{
    Compiled, Diagnostic, Error, FramePointer, Jit, Level, Loaded, Module, Optimized, Options, Proof, Prover, Reaction,
    Rule,
};

thread_local! {
    static NOTES: RefCell<Vec<i32>> = const { RefCell::new(Vec::new()) };
}

/// Compiled code calls this to say what it has done.
extern "C" fn note(number: i32) {
    NOTES.with_borrow_mut(|notes| notes.push(number));
}

/// A JIT that knows `@note`, and the level to compile at.
struct Host(Jit, Options);

impl Host {
    fn try_add(&self, texts: &[&str]) -> Result<Loaded, Error> {
        let texts: Vec<_> = texts.iter().map(|text| format!("{text}\ndeclare void @note(i32)")).collect();
        let modules: Vec<_> = texts.iter().zip(["a.ll", "b.ll"]).map(|(text, name)| Module::new(name, text)).collect();
        // SAFETY: the tests' constructors and destructors are sound.
        unsafe { self.0.add(&modules, &self.1) }
    }

    fn add(&self, text: &str) -> Loaded {
        self.try_add(&[text]).unwrap()
    }

    fn refuses(&self, texts: &[&str], words: &str) {
        let error = self.try_add(texts).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

fn at_both_levels(test: impl Fn(&Host)) {
    for level in [Level::O0, Level::O2] {
        let host = Host(Jit::new(), Options::new().level(level));
        host.0.define("note", note as *const _);
        test(&host);
    }
}

fn call(loaded: &Loaded, name: &str) -> i32 {
    // SAFETY: every function that is called this way has this type.
    unsafe { loaded.function::<extern "C-unwind" fn() -> i32>(name) }.unwrap()()
}

fn returning(name: &str, number: i32) -> String {
    format!("define i32 @{name}() {{ ret i32 {number} }}\n")
}

/// `@name`, which returns one more than `@callee` does.
fn calling(name: &str, callee: &str) -> String {
    format!(
        "declare dso_local i32 @{callee}()
         define i32 @{name}() {{ %x = call i32 @{callee}()  %y = add i32 %x, 1  ret i32 %y }}\n"
    )
}

/// `@name`, which adds one to `@count` and returns that.
fn counting(name: &str) -> String {
    format!(
        "define i32 @{name}() {{ %x = load i32, ptr @count  %y = add i32 %x, 1  store i32 %y, ptr @count  ret i32 %y }}\n"
    )
}

/// `@noteN`, which notes N.
fn noting(numbers: &[i32]) -> String {
    numbers
        .iter()
        .map(|n| format!("define internal void @note{n}() {{ call void @note(i32 {n})  ret void }}\n"))
        .collect()
}

/// A list of constructors or destructors, each a priority and a function.
fn list(name: &str, entries: &[(u32, &str)]) -> String {
    let entry =
        |(priority, function): &(u32, &str)| format!("{{i32, ptr, ptr}} {{i32 {priority}, ptr @{function}, ptr null}}");
    let entries: Vec<_> = entries.iter().map(entry).collect();
    format!("@llvm.global_{name} = appending global [{} x {{i32, ptr, ptr}}] [{}]\n", entries.len(), entries.join(", "))
}

#[test]
fn every_type_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Compiled, Diagnostic, Error, Jit, Loaded, Module, Optimized, Options, Proof, Prover, Rule)>();
    at_both_levels(|host| {
        thread::scope(|scope| {
            for first in [0, 100, 200, 300] {
                scope.spawn(move || {
                    for n in first..first + 50 {
                        assert_eq!(call(&host.add(&returning("f", n)), "f"), n);
                    }
                });
            }
        });
    });
}

#[test]
fn a_place_is_the_same_however_the_text_is_saved() {
    let text = "; one\ndefine i8 @\"größe\"() { ret i8 %x }";
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for saved in [text.into(), marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let error = Module::new("m", &saved).compile(&Options::new()).unwrap_err();
        let [only] = error.diagnostics() else { panic!("{error}") };
        assert_eq!((only.line(), only.column()), (Some(2), Some(31)));
    }
}

#[test]
fn modules_that_are_added_together_call_each_other() {
    at_both_levels(|host| {
        let first = calling("a", "b") + &returning("c", 1);
        assert_eq!(call(&host.try_add(&[&first, &calling("b", "c")]).unwrap(), "a"), 3);
        host.refuses(&[&returning("f", 1), &returning("f", 2)], "`f` is defined twice");
    });
}

#[test]
fn a_name_is_bound_to_its_newest_definition_and_keeps_that_loaded() {
    at_both_levels(|host| {
        let (old, new) = (host.add(&returning("f", 10)), host.add(&returning("f", 20)));
        let user = host.add(&calling("g", "f"));
        drop(new);
        assert_eq!((call(&user, "g"), call(&host.add(&calling("g", "f")), "g")), (21, 11));
        drop(old);
        host.refuses(&[&calling("g", "f")], "undefined symbol `f`");
    });
}

/// A JIT keeps its buffers, in which the same numbers stand for other types and attributes each time.
#[test]
fn nothing_of_one_module_affects_the_next() {
    let module = |round: usize| {
        let (ty, features) = (["i8", "i64", "i16", "i37"][round % 4], ["-popcnt", "+popcnt", "-sse4.2"][round % 3]);
        let extension = ["zeroext", "signext"][round % 2];
        format!(
            "%pair = type {{ {ty}, i32 }}
            @pair = internal global %pair {{ {ty} 7, i32 {round} }}
            define internal {extension} i8 @byte() noinline {{ ret i8 -1 }}
            define i32 @f() \"target-features\"=\"{features}\" {{
              %bits = load volatile {ty}, ptr @pair
              %count = call {ty} @llvm.ctpop.{ty}({ty} %bits)
              %three = icmp eq {ty} %count, 3
              %place = getelementptr %pair, ptr @pair, i32 0, i32 1
              %round = load volatile i32, ptr %place
              %byte = call {extension} i8 @byte()
              %minus = sext i8 %byte to i32
              %result = select i1 %three, i32 %round, i32 %minus
              ret i32 %result
            }}"
        )
    };
    at_both_levels(|host| {
        for round in 0..40 {
            assert_eq!(call(&host.add(&module(round)), "f"), round as i32);
            if round % 5 == 0 {
                host.refuses(&["define i32 @f() {\n%a = add i32 1, 2\nret i8 %a }"], "i8");
                host.refuses(&["define void @f() { call void asm \"nonsense\", \"\"() ret void }"], "nonsense");
            }
        }
    });
}

#[test]
fn an_undefined_symbol_is_named_and_nothing_runs() {
    at_both_levels(|host| {
        let text = calling("f", "absent") + &noting(&[1]) + &list("ctors", &[(1, "note1")]);
        let error = host.try_add(&["", &text]).unwrap_err();
        let [only] = error.diagnostics() else { panic!("{error}") };
        assert_eq!((only.message(), only.module()), ("undefined symbol `absent`", Some("b.ll")));
        assert_eq!(NOTES.take(), []);
    });
}

#[test]
fn weak_definitions_are_shared_even_when_the_first_is_dropped() {
    at_both_levels(|host| {
        let text = "$count = comdat any\n@count = linkonce_odr hidden global i32 0, comdat\n".to_owned()
            + "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 9, ptr @note1, ptr @count}]\n"
            + &noting(&[1])
            + &counting("next");
        let (first, second) = (host.add(&text), host.add(&text));
        assert_eq!((call(&first, "next"), call(&second, "next")), (1, 2));
        drop(first);
        assert_eq!(call(&host.add(&text), "next"), 3);
        assert_eq!(NOTES.take(), [1]);
    });
}

#[test]
fn a_strong_definition_beats_a_weak_or_a_common_one() {
    at_both_levels(|host| {
        for linkage in ["weak", "common"] {
            let weak = format!("@count = {linkage} dso_local global i32 0\n{}", counting("next"));
            assert_eq!(call(&host.try_add(&[&weak, "@count = global i32 7"]).unwrap(), "next"), 8);
            assert_eq!(call(&host.add(&weak), "next"), 1);
        }
    });
}

#[test]
fn code_for_an_executable_reaches_the_hosts_far_data() {
    at_both_levels(|host| {
        let mut count = 41;
        host.0.define("count", (&raw mut count).cast());
        let flags = "!llvm.module.flags = !{!0}\n!0 = !{i32 7, !\"PIE Level\", i32 2}";
        let loaded = host.add(&format!("@count = external dso_local global i32\n{}{flags}", counting("next")));
        assert_eq!((call(&loaded, "next"), count), (42, 42));
    });
}

#[test]
fn constructors_and_destructors_run_in_a_linked_programs_order() {
    at_both_levels(|host| {
        let text = noting(&[1, 2, 3, 4, 5])
            + "declare i32 @atexit(ptr)\ndefine internal void @late() { call i32 @atexit(ptr @note3)  ret void }\n"
            + &list("ctors", &[(65535, "late"), (200, "note2"), (101, "note1")])
            + &list("dtors", &[(101, "note5"), (65535, "note4")])
            + &returning("f", 0);
        let loaded = host.add(&text);
        let user = host.add(&(calling("g", "f") + &noting(&[0]) + &list("dtors", &[(1, "note0")])));
        drop(loaded);
        assert_eq!(NOTES.take(), [1, 2]);
        drop(user);
        assert_eq!(NOTES.take(), [0, 3, 4, 5]);
    });
}

#[test]
fn each_thread_has_its_own_variables_in_every_module() {
    at_both_levels(|host| {
        // The second round reuses the first one's slot.
        for start in [5, 50] {
            let owner =
                host.add(&format!("@count = thread_local(localexec) global i32 {start}, align 256\n{}", counting("a")));
            let user = host.add(&format!("@count = external thread_local(initialexec) global i32\n{}", counting("b")));
            let both = || assert_eq!((call(&owner, "a"), call(&user, "b")), (start + 1, start + 2));
            both();
            thread::scope(|scope| scope.spawn(both).join().unwrap());
            assert_eq!(owner.symbol("count").unwrap().addr().get() % 256, 0);
            host.refuses(&[&format!("@count = external global i32\n{}", counting("c"))], "is thread-local");
        }
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn the_hosts_thread_local_variables_can_be_reached() {
    at_both_levels(|host| {
        let loaded = host.add(
            "@errno = external thread_local global i32
             declare i32 @close(i32)
             define i32 @f() { call i32 @close(i32 -1)  %x = load i32, ptr @errno  ret i32 %x }",
        );
        const EBADF: i32 = 9;
        assert_eq!(thread::scope(|scope| scope.spawn(|| call(&loaded, "f")).join().unwrap()), EBADF);
    });
}

#[test]
fn a_module_stays_until_its_thread_local_destructors_have_run() {
    static SEEN: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(number: i32) {
        SEEN.lock().unwrap().push(number);
    }
    at_both_levels(|host| {
        host.0.define("note", note as *const _);
        let text = noting(&[1, 2])
            + &list("dtors", &[(1, "note2")])
            + "@__dso_handle = external hidden global i8
               declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
               define i32 @f() { %x = call i32 @__cxa_thread_atexit(ptr @note1, ptr null, ptr @__dso_handle)  ret i32 %x }";
        let (loaded, steps) = (host.add(&text), Arc::new(Barrier::new(2)));
        let other = thread::spawn({
            let steps = steps.clone();
            move || {
                call(&loaded, "f");
                drop(loaded);
                (steps.wait(), steps.wait())
            }
        });
        steps.wait();
        let early = SEEN.lock().unwrap().clone();
        steps.wait();
        other.join().unwrap();
        assert_eq!((early, std::mem::take(&mut *SEEN.lock().unwrap())), (vec![], vec![1, 2]));
    });
}

#[test]
fn a_panic_unwinds_through_compiled_frames() {
    extern "C-unwind" fn fail() -> i32 {
        std::panic::resume_unwind(Box::new(7))
    }
    at_both_levels(|host| {
        host.0.define("fail", fail as *const _);
        let cleaning = "declare i32 @inner()
            declare i32 @__gcc_personality_v0(...)
            define i32 @outer() personality ptr @__gcc_personality_v0 {
              %x = invoke i32 @inner() to label %done unwind label %clean
            done: ret i32 %x
            clean: %e = landingpad {ptr, i32} cleanup  call void @note(i32 1)  resume {ptr, i32} %e
            }";
        let cleaning = cleaning.replace("v0", if cfg!(windows) { "seh0" } else { "v0" });
        let loaded = host.try_add(&[&calling("inner", "fail"), &cleaning]).unwrap();
        let panic = catch_unwind(|| call(&loaded, "outer")).unwrap_err();
        assert_eq!((panic.downcast_ref(), NOTES.take()), (Some(&7), vec![1]));
    });
}

#[test]
fn an_ifunc_is_resolved_once_for_all_modules() {
    at_both_levels(|host| {
        let pick = "@f = ifunc i32 (), ptr @pick\ndefine internal ptr @pick() { call void @note(i32 1)  ret ptr @g }\n";
        let owner = host.add(&(returning("g", 5) + pick));
        assert_eq!((call(&owner, "f"), call(&host.add(&calling("h", "f")), "h"), NOTES.take()), (5, 6, vec![1]));
    });
}

#[test]
fn a_named_section_can_be_walked_across_modules() {
    at_both_levels(|host| {
        let first = "@a = constant i32 1, section \"table\"
            @other = global i32 0
            @__start_table = external hidden global i8
            @__stop_table = external hidden global i8
            define i32 @size() {
              %start = ptrtoint ptr @__start_table to i32
              %stop = ptrtoint ptr @__stop_table to i32
              %size = sub i32 %stop, %start
              ret i32 %size
            }";
        assert_eq!(call(&host.try_add(&[first, "@b = global i32 2, section \"table\""]).unwrap(), "size"), 8);
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn memory_has_only_the_access_that_it_needs() {
    at_both_levels(|host| {
        let data = "@constant = constant [5000 x i8] zeroinitializer\n@variable = global i8 1, align 65536\n";
        let loaded = host.add(&(returning("f", 1) + data));
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let access = |name| {
            let address = loaded.symbol(name).unwrap().addr().get();
            let holds = |line: &&str| {
                let mut ends = line.split(['-', ' ']).map(|end| usize::from_str_radix(end, 16).unwrap());
                (ends.next().unwrap()..ends.next().unwrap()).contains(&address)
            };
            maps.lines().find(holds).unwrap().split(' ').nth(1).unwrap()
        };
        assert_eq!(["f", "constant", "variable"].map(access), ["r-xp", "r--p", "rw-p"]);
        assert_eq!(loaded.symbol("variable").unwrap().addr().get() % 65536, 0);
        host.refuses(&["@huge = global [140737488355328 x i8] zeroinitializer"], "cannot map");
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn perf_is_told_on_request() {
    let loaded = Host(Jit::new(), Options::new().perf_map(true)).add(&returning("\"two\\0Alines\"", 1));
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let (line, start) = (map.lines().next_back().unwrap(), loaded.symbol("two\nlines").unwrap().addr());
    assert!(line.starts_with(&format!("{start:x} ")) && line.ends_with(" two\\nlines"), "{map}");
}

#[test]
fn a_long_chain_of_modules_is_freed_without_recursion() {
    let host = Host(Jit::new(), Options::new().level(Level::O0));
    let link = |_previous: Loaded, n: i32| host.add(&calling(&format!("f{n}"), &format!("f{}", n - 1)));
    let last = (1..=1000).fold(host.add(&returning("f0", 0)), link);
    assert_eq!(call(&last, "f1000"), 1000);
    thread::Builder::new().stack_size(32 << 10).spawn(|| drop(last)).unwrap().join().unwrap();
}

#[test]
fn constructors_get_the_arguments_of_their_jit() {
    let text = "@count = global i32 -1
        @first = global ptr null
        define internal void @keep(i32 %argc, ptr %argv) {
          %first = load ptr, ptr %argv
          store i32 %argc, ptr @count
          store ptr %first, ptr @first
          ret void
        }\n"
    .to_owned()
        + &list("ctors", &[(1, "keep")]);
    let seen = |jit| {
        let loaded = Host(jit, Options::new()).add(&text);
        // SAFETY: the variables have these types, and the second is null or one of the strings below.
        unsafe {
            let first = loaded.symbol("first").unwrap().cast::<*const c_char>().read().as_ref();
            (loaded.symbol("count").unwrap().cast::<i32>().read(), first.map(|first| CStr::from_ptr(first)))
        }
    };
    assert_eq!(seen(Jit::with_arguments(&[c"name".as_ptr(), c"word".as_ptr()])), (2, Some(c"name")));
    assert_eq!(seen(Jit::new()), (0, None));
}

/// `sroa` takes its slot away, and `combine` then its subtraction.
const SEVEN: &str = r#"target triple = "x86_64-unknown-linux-gnu"
define i32 @main(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %same = load i32, ptr %slot
  %zero = sub i32 %same, %x
  %seven = add i32 %zero, 7
  ret i32 %seven
}"#;

fn optimized(ir: &str, options: &Options) -> Optimized {
    Module::new("m.ll", ir).optimize(options).unwrap()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

fn assembly(ir: &str, options: Options) -> String {
    let compiled = Module::new("m.ll", ir).generate(&options).unwrap();
    String::from_utf8(written(|out| compiled.write_assembly(out))).unwrap()
}

/// Links an object or assembly with `cc`, and runs it.
fn status_of(name: &str, contents: &[u8]) -> Option<i32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    assert_cmd::Command::new("cc").arg(name).current_dir(&folder).assert().success();
    std::process::Command::new(folder.path().join("a.out")).status().unwrap().code()
}

/// What a listener has been told.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn listener(&self) -> impl Fn(&str) + use<> {
        let log = self.clone();
        move |entry| log.0.lock().unwrap().push(entry.into())
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn compiled_code_outlives_its_input_and_is_written_in_either_form() {
    let compiled = Module::new("m.ll", &SEVEN.to_owned()).generate(&Options::new()).unwrap();
    let object = written(|out| compiled.write_object(out));
    assert_eq!(object, Module::new("m.ll", SEVEN).compile(&Options::new()).unwrap());
    assert_eq!(status_of("m.o", &object), Some(7));
    assert_eq!(status_of("m.s", &written(|out| compiled.write_assembly(out))), Some(7));
    assert!(compiled.write_object(&mut [0; 10][..]).is_err() && compiled.write_assembly(&mut [0; 10][..]).is_err());
}

#[test]
fn only_the_passes_that_are_named_run() {
    let after = |list| optimized(SEVEN, &Options::new().level(Level::O0).passes(list).unwrap()).to_string();
    assert!(after("").contains("alloca"));
    assert!(!after("sroa").contains("alloca") && after("sroa").contains("sub"));
    assert!(after("sroa, instcombine").contains("ret i32 7"));
    for (name, summary) in coldcast::passes() {
        assert!(after(name).contains("@main") && !summary.is_empty(), "{name}");
        assert!(coldcast::stages().any(|stage| stage.0 == name), "{name}");
    }
    for refused in [Options::new().passes("sroa,nonsense"), Options::new().print_after("nonsense", |_, _| ())] {
        assert_eq!(refused.unwrap_err().diagnostics()[0].message(), "there is no pass `nonsense`");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn an_optimised_module_is_compiled_as_it_is() {
    let untouched = optimized(SEVEN, &Options::new().passes("").unwrap());
    for level in [Level::O0, Level::O2] {
        let options = Options::new().level(level).verify_each(true);
        assert_eq!(status_of("m.o", &untouched.compile(&options).unwrap()), Some(7));
        let text = written(|out| untouched.generate(&options).unwrap().write_assembly(out));
        assert!(String::from_utf8(text).unwrap().contains("(%rsp)"), "the slot is gone at {level:?}");
    }
    let options = Options::new();
    assert_eq!(
        optimized(SEVEN, &options).compile(&options).unwrap(),
        Module::new("m.ll", SEVEN).compile(&options).unwrap()
    );
}

#[test]
fn an_optimised_module_refuses_what_comes_too_late() {
    let debug_info = r#"
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "m.c", directory: "/")
        !2 = !{i32 2, !"Debug Info Version", i32 3}"#;
    let unknown_assembly = "\ndefine void @f() { call void asm \"nonsense\", \"\"() ret void }";
    for (ir, options, words) in [
        (returning("f", 1), Options::new(), "no data layout"),
        (SEVEN.into(), Options::new().target("i686-unknown-linux-gnu"), "not for `i686"),
        (SEVEN.to_owned() + debug_info, Options::new().strip_debug(true), "debug info"),
        (SEVEN.to_owned() + unknown_assembly, Options::new(), "nonsense"),
    ] {
        let error = optimized(&ir, &Options::new()).compile(&options).unwrap_err();
        let [only] = error.diagnostics() else { panic!("{error}") };
        assert!(only.message().contains(words) && only.module() == Some("m.ll"), "{error}");
    }
}

#[test]
fn a_graph_labels_the_edges_of_a_branch() {
    let ir = "define void @f(i1 %c) { br i1 %c, label %a, label %b  a: ret void  b: ret void }";
    let graph = written(|out| optimized(ir, &Options::new().level(Level::O0)).write_graphs(out));
    let graph = String::from_utf8(graph).unwrap();
    assert!(graph.contains("0 -> 1 [label=\"true\"]") && graph.contains("0 -> 2 [label=\"false\"]"), "{graph}");
}

#[test]
fn each_change_is_explained_and_takes_fuel() {
    let log = Log::default();
    let options = Options::new().passes("sroa,combine").unwrap().explain(log.listener());
    assert!(optimized(SEVEN, &options).to_string().contains("ret i32 7"));
    assert!(log.take().iter().any(|line| line.contains("%zero")));
    assert!(optimized(SEVEN, &options.fuel(0)).to_string().contains("alloca"));
    assert!(!log.take().iter().any(|line| line.contains("%zero")));
}

#[test]
fn a_function_is_printed_after_the_stages_that_are_named() {
    let printed = |list| {
        let log = Log::default();
        let listener = log.listener();
        let options = Options::new().print_after(list, move |stage, text| listener(&format!("{stage}: {text}")));
        optimized(SEVEN, &options.unwrap().passes("sroa,combine").unwrap());
        log.take()
    };
    let [only] = &printed("instcombine")[..] else { panic!("not printed once") };
    assert!(only.starts_with("combine: ") && only.contains("ret i32 7"), "{only}");
    assert_eq!(printed("all").len(), 2);
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn each_operation_reports_the_times_of_its_own_phases() {
    let log = Log::default();
    let listener = log.listener();
    let options = Options::new().time_report(move |phase, _| listener(phase));
    let reported = |phases: [&str; 3]| {
        let log = log.take();
        phases.map(|phase| log.iter().filter(|entry| *entry == phase).count())
    };
    let phases = ["sroa", "select", "load"];
    let optimized = optimized(SEVEN, &options);
    assert_eq!(reported(phases), [1, 0, 0]);
    optimized.compile(&options).unwrap();
    assert_eq!(reported(phases), [0, 1, 0]);
    Module::new("m.ll", SEVEN).compile(&options).unwrap();
    assert_eq!(reported(phases), [1, 1, 0]);
    drop(Host(Jit::new(), options).add(&SEVEN.replace("x86_64", std::env::consts::ARCH)));
    assert_eq!(reported(phases), [1, 1, 1]);
}

#[test]
fn colours_come_only_on_request() {
    let has_colours =
        |options| Module::new("m.ll", "nonsense").check(&options).unwrap_err().to_string().contains('\x1b');
    assert!(has_colours(Options::new().color(true)) && !has_colours(Options::new()));
}

#[test]
fn a_panic_is_an_error_unless_the_caller_wants_it() {
    let options = Options::new().explain(|_| std::panic::resume_unwind(Box::new("from the listener")));
    let error = Module::new("m.ll", SEVEN).compile(&options).unwrap_err().to_string();
    assert!(error.contains("has a bug") && error.contains("from the listener"), "{error}");
    let options = options.catch_panics(false);
    assert!(catch_unwind(AssertUnwindSafe(|| Module::new("m.ll", SEVEN).compile(&options))).is_err());
}

#[test]
fn where_threads_run_changes_nothing() {
    let ir: String = (0..3000).map(|n| returning(&format!("function{n}"), n)).collect();
    let object = |options: Options| Module::new("m.ll", &ir).compile(&options.level(Level::O0)).unwrap();
    assert!(object(Options::new().threads(3).spread_threads(true)) == object(Options::new().threads(1)));
}

fn for_x86() -> Options {
    Options::new().target("x86_64-unknown-linux-gnu")
}

#[test]
fn frame_pointers_are_kept_where_they_are_asked_for() {
    let ir = "declare void @g()\ndefine void @leaf() { ret void }\ndefine void @f() { call void @g()  call void @g()  ret void }";
    let frames = |which| assembly(ir, for_x86().frame_pointer(which)).matches("%rsp, %rbp").count();
    assert_eq!([FramePointer::None, FramePointer::NonLeaf, FramePointer::All].map(frames), [0, 1, 2]);
}

#[test]
fn forced_features_hold_in_a_function_that_names_its_own() {
    let ir = r#"define i32 @f(i32 %x) "target-features"="+sse2" { %y = call i32 @llvm.ctpop.i32(i32 %x)  ret i32 %y }"#;
    assert!(assembly(ir, for_x86().forced_features("+popcnt")).contains("popcnt"));
    assert!(!assembly(ir, for_x86().features("+popcnt")).contains("popcnt"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Linux")]
fn options_choose_the_section_of_a_variable() {
    let (ir, separate) = ("@zero = global i32 0", Options::new().data_sections(true));
    assert!(assembly(ir, separate.clone()).contains(".bss.zero"));
    assert!(assembly(ir, separate.clone().zeros_in_bss(false)).contains(".data.zero"));
    assert!(!assembly(ir, separate.unique_section_names(false)).contains(".bss.zero"));
}

#[test]
#[cfg(target_arch = "x86_64")]
#[cfg_attr(windows, ignore = "needs Linux")]
fn a_modules_assembly_has_a_syntax_and_folders_to_search() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("body.s"), "mov eax, 7\nret\n").unwrap();
    let module = Module::new("m.ll", r#"module asm ".text\0A.globl main\0Amain:\0A.include \22body.s\22""#);
    let options = Options::new().intel_syntax(true).include_folder("absent");
    assert!(module.compile(&options).is_err());
    let options = options.include_folder(folder.path());
    assert_eq!(status_of("m.o", &module.compile(&options).unwrap()), Some(7));
    assert!(module.compile(&options.intel_syntax(false)).is_err());
}

#[test]
fn what_a_module_asks_to_be_warned_of_can_be_allowed_or_denied() {
    let marked_call = r#"declare void @g() "dontcall-warn"="no"  define void @f() { call void @g()  ret void }"#;
    let large_frame = r#"declare void @g(ptr)
        define void @f() "warn-stack-size"="100" { %a = alloca [400 x i8]  call void @g(ptr %a)  ret void }"#;
    type Setter = fn(Options, Reaction) -> Options;
    for (ir, set) in [(marked_call, Options::marked_calls as Setter), (large_frame, Options::large_frames)] {
        let outcome = |reaction| {
            let log = Log::default();
            let listener = log.listener();
            let options = set(Options::new().on_warning(move |warning| listener(warning.message())), reaction);
            (Module::new("m.ll", ir).compile(&options).is_ok(), log.take().len())
        };
        assert_eq!([Reaction::Allow, Reaction::Warn, Reaction::Deny].map(outcome), [(true, 0), (true, 1), (false, 0)]);
    }
}

#[test]
fn rules_have_names_and_their_mistakes_have_places() {
    let rules = Rule::parse("r", "nothing: {add|sub} x, 0 => x", &Options::new()).unwrap();
    let [add, sub] = &rules[..] else { panic!("{rules:?}") };
    assert_eq!([add.name(), sub.name()], ["nothing"; 2]);
    assert_ne!(add.to_string(), sub.to_string());
    assert!(Rule::built_in().iter().any(|rule| rule.name() == "add-zero"));

    let error = Rule::parse("r", "# One.\na: add x, 0 => y", &Options::new()).unwrap_err();
    let [only] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((only.module(), only.line(), only.column()), (Some("r"), Some(2), Some(16)));
}

#[test]
#[ignore = "needs z3"]
fn each_rule_gets_a_verdict() {
    let (options, log) = (Options::new().threads(1), Log::default());
    let rules = Rule::parse("r", "right: not (not x) => x\nwrong: not x => x", &options).unwrap();
    let listener = log.listener();
    let verdicts =
        Prover::new().max_bits(3).on_rule(move |rule| listener(rule.name())).prove(&rules, &options).unwrap();
    let [Ok(proof), Err(error)] = &verdicts[..] else { panic!("{verdicts:?}") };
    assert!(proof.types() == ["i1", "i2", "i3"] && proof.is_complete(), "{proof:?}");
    assert_eq!(
        (error.diagnostics()[0].message(), error.diagnostics()[0].line()),
        ("the rule `wrong` is wrong", Some(2))
    );
    assert_eq!(log.take(), ["right", "wrong"]);
}

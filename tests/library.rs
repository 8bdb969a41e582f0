//! The library, and above all its JIT, as a program that embeds it would use it.

#![expect(unsafe_code, reason = "the tests call the code that they compile")]

use std::cell::RefCell;
use std::panic::catch_unwind;
use std::sync::{Arc, Barrier, Mutex};
use std::{fs, thread};

use coldcast::{Diagnostic, Error, Jit, Level, Loaded, Module, Optimized, Options};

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
    shared::<(Diagnostic, Error, Jit, Loaded, Module, Optimized, Options)>();
    at_both_levels(|host| {
        thread::scope(|scope| {
            for first in [0, 100, 200, 300] {
                scope.spawn(move || {
                    (first..first + 50).for_each(|n| assert_eq!(call(&host.add(&returning("f", n)), "f"), n))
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
        let loaded = host.try_add(&[&calling("inner", "fail"), cleaning]).unwrap();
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

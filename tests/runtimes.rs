//! What the library has for a language's runtime: a builder, a resolver, objects, lazy functions and stack maps.

#![expect(unsafe_code, reason = "the tests call the code that they compile")]

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use coldcast::build::{BinaryOp, Builder, IntPredicate, Type};
use coldcast::{Error, Jit, Lazy, Level, Loaded, Module, Options};

fn add(jit: &Jit, text: &str) -> Result<Loaded, Error> {
    // SAFETY: the tests' modules are sound.
    unsafe { jit.add(&[Module::new("a.ll", text)], &Options::new()) }
}

fn add_lazily(jit: &Jit, text: &str) -> Lazy {
    // SAFETY: as above.
    unsafe { jit.add_lazily(&Module::new("a.ll", text), &Options::new().level(Level::O0)) }.unwrap()
}

fn function(loaded: &Loaded, name: &str) -> extern "C-unwind" fn(i64) -> i64 {
    // SAFETY: every function that is taken this way has this type, and is called while it is loaded.
    unsafe { loaded.function(name) }.unwrap()
}

fn calling(name: &str, callee: &str) -> String {
    format!(
        "declare i64 @{callee}(i64)
        define i64 @{name}(i64 %x) {{
          %y = call i64 @{callee}(i64 %x)
          %z = add i64 %y, 1
          ret i64 %z
        }}"
    )
}

extern "C" fn double(x: i64) -> i64 {
    2 * x
}

#[test]
fn a_built_loop_runs_and_a_mistake_adds_nothing() -> Result<(), Error> {
    let mut b = Builder::new("built");
    let f = b.function("triangle", Type::I64, &[Type::I64])?;
    let [entry, body, end] = [b.block(f)?, b.block(f)?, b.block(f)?];
    let (limit, zero, one) = (b.param(f, 0)?, b.int(Type::I64, 0)?, b.int(Type::I64, 1)?);
    b.position_at_end(entry)?;
    b.jump(body)?;
    b.position_at_end(body)?;
    let [index, sum] = [b.phi(Type::I64)?, b.phi(Type::I64)?];
    let next = b.binary(BinaryOp::Add, index, one)?;
    let total = b.binary(BinaryOp::Add, sum, next)?;
    for (phi, value) in [(index, next), (sum, total)] {
        b.add_incoming(phi, zero, entry)?;
        b.add_incoming(phi, value, body)?;
    }
    let goes_on = b.icmp(IntPredicate::Slt, next, limit)?;
    assert!(b.binary(BinaryOp::Add, next, goes_on).unwrap_err().to_string().contains("`i1`"));
    let mut other = Builder::new("other");
    let foreign = other.variable("foreign", Type::I64, None)?;
    assert!(b.load(Type::I64, foreign).is_err());
    b.branch(goes_on, body, end)?;
    assert!(b.module().check(&Options::new()).is_err(), "the last block is empty");
    b.position_at_end(end)?;
    b.ret(Some(total))?;
    for level in [Level::O0, Level::O2] {
        // SAFETY: the module has no constructors.
        let loaded = unsafe { Jit::new().add(&[b.module()], &Options::new().level(level)) }?;
        assert_eq!(function(&loaded, "triangle")(10), 55);
    }
    Ok(())
}

#[test]
fn a_resolver_is_asked_for_what_the_jit_lacks_and_may_add_it() {
    let (jit, asked, kept) = (Arc::new(Jit::new()), Arc::new(Mutex::new(Vec::new())), Mutex::new(Vec::new()));
    let (own, names) = (Arc::downgrade(&jit), asked.clone());
    jit.define("known", double as *const _);
    jit.resolve_with(move |name| {
        names.lock().unwrap().push(name.escape_ascii().to_string());
        if name != b"wanted" {
            return None;
        }
        let loaded = add(&*own.upgrade()?, &calling("made", "known")).unwrap();
        let address = loaded.symbol("made")?.as_ptr().cast_const();
        kept.lock().unwrap().push(loaded);
        Some(address)
    });
    assert_eq!(function(&add(&jit, &calling("f", "wanted")).unwrap(), "f")(4), 10);
    assert_eq!(function(&add(&jit, &calling("g", "sysconf")).unwrap(), "g")(-1), 0);
    assert!(add(&jit, &calling("h", "nowhere")).unwrap_err().to_string().contains("nowhere"));
    assert_eq!(*asked.lock().unwrap(), ["wanted", "sysconf", "nowhere"]);
}

#[test]
fn cached_objects_and_the_members_of_an_archive_are_loaded() {
    let (jit, options, folder) = (Jit::new(), Options::new(), tempfile::tempdir().unwrap());
    let object = |name, callee| jit.compile(&Module::new(name, &calling(name, callee)), &options).unwrap();
    for (name, callee) in [("first", "second"), ("second", "double"), ("unused", "nowhere")] {
        fs::write(folder.path().join(name), object(name, callee)).unwrap();
    }
    assert!(
        Command::new("ar")
            .args(["rcs", "all.a", "second", "first", "unused"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );

    let later = Jit::new();
    later.define("double", double as *const _);
    // SAFETY: none of the objects has a constructor.
    unsafe {
        later.load_archive(fs::read(folder.path().join("all.a")).unwrap()).unwrap();
        let cached = object("f", "first");
        assert_eq!(function(&later.add_objects(&[&cached], &options).unwrap(), "f")(10), 23);
        assert!(later.load_archive(b"!<arch>\nbroken".into()).is_err());
        for length in (0..cached.len()).step_by(7) {
            assert!(later.add_objects(&[&cached[..length]], &options).is_err(), "{length} bytes are an object");
        }
    }
}

#[test]
fn a_function_is_compiled_at_its_first_call_with_its_arguments_kept() {
    let text = "@calls = internal global i64 0
        define void @impossible() { call void @llvm.nonsense() ret void }
        declare void @llvm.nonsense()
        define internal double @weigh(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, double %x, <4 x float> %v) {
          %ab = sub i64 %a, %b
          %fi = mul i64 %f, %i
          %whole = add i64 %ab, %fi
          %converted = sitofp i64 %whole to double
          %lane = extractelement <4 x float> %v, i32 3
          %wide = fpext float %lane to double
          %scaled = fmul double %converted, %x
          %sum = fadd double %scaled, %wide
          ret double %sum
        }
        define i64 @f(i64 %a) {
          %calls = atomicrmw add ptr @calls, i64 1000 monotonic
          %weight = call double @weigh(i64 %a, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, double 2.0, <4 x float> splat (float 3.0))
          %whole = fptosi double %weight to i64
          %sum = add i64 %whole, %calls
          ret i64 %sum
        }";
    let lazy = add_lazily(&Jit::new(), text);
    assert_eq!([10, 10].map(|a| function(&lazy, "f")(a)), [127, 1127]);
    lazy.recompile("f", &Options::new().level(Level::O2)).unwrap();
    assert_eq!(function(&lazy, "f")(10), 2127, "the variable is shared by both versions");
    assert!(lazy.recompile("impossible", &Options::new()).unwrap_err().to_string().contains("llvm.nonsense"));
    assert!(lazy.recompile("calls", &Options::new()).is_err());
}

#[test]
fn a_function_is_replaced_while_threads_call_it() {
    // Only the optimiser sees that the argument of `@version` is a constant.
    let text = "define internal i64 @version(i64 %x) {
          %is_optimized = call i1 @llvm.is.constant.i64(i64 %x)
          %version = select i1 %is_optimized, i64 2, i64 1
          ret i64 %version
        }
        define i64 @f(i64 %x) {
          %version = call i64 @version(i64 0)
          %sum = add i64 %x, %version
          ret i64 %sum
        }";
    for _ in 0..20 {
        let (lazy, started, is_replaced) = (add_lazily(&Jit::new(), text), AtomicU32::new(0), AtomicBool::new(false));
        let f = function(&lazy, "f");
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    assert_eq!(f(10), 11);
                    started.fetch_add(1, Ordering::SeqCst);
                    while !is_replaced.load(Ordering::SeqCst) {
                        assert!(matches!(f(10), 11 | 12));
                        thread::yield_now();
                    }
                    assert_eq!(f(10), 12);
                });
            }
            while started.load(Ordering::SeqCst) < 3 {
                thread::yield_now();
            }
            lazy.recompile("f", &Options::new().level(Level::O2)).unwrap();
            is_replaced.store(true, Ordering::SeqCst);
        });
    }
}

#[test]
fn a_panic_unwinds_through_lazy_functions_and_their_shadow_stack() {
    extern "C-unwind" fn fail(_: i64) -> i64 {
        std::panic::resume_unwind(Box::new(()))
    }
    let text = "declare i64 @fail(i64)
        define i64 @f(i64 %x) gc \"shadow-stack\" {
          %root = alloca ptr
          call void @llvm.gcroot(ptr %root, ptr null)
          %y = call i64 @fail(i64 %x)
          ret i64 %y
        }";
    let jit = Jit::new();
    jit.define("fail", fail as *const _);
    let lazy = add_lazily(&jit, text);
    let f = function(&lazy, "f");
    assert!(std::panic::catch_unwind(|| f(0)).is_err());
    // SAFETY: the variable is a pointer.
    assert_eq!(unsafe { lazy.symbol("llvm_gc_root_chain").unwrap().cast::<usize>().read() }, 0);
}

#[test]
fn stack_maps_name_the_code_in_memory() {
    let text = "define i64 @f(i64 %x) {
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 77, i32 8, i64 %x)
          ret i64 %x
        }";
    // The first function's address, and the first record's number.
    let fields = |table: &[u8]| [16, 40].map(|at| usize::from_le_bytes(table[at..at + 8].try_into().unwrap()));
    let loaded = add(&Jit::new(), text).unwrap();
    assert_eq!(Vec::from_iter(loaded.stack_maps().map(fields)), [[function(&loaded, "f") as usize, 77]]);

    let lazy = add_lazily(&Jit::new(), text);
    assert_eq!(lazy.stack_maps().count(), 0);
    assert_eq!(function(&lazy, "f")(3), 3);
    lazy.recompile("f", &Options::new()).unwrap();
    assert_eq!(Vec::from_iter(lazy.stack_maps().map(|table| fields(table)[1])), [77, 77]);
}

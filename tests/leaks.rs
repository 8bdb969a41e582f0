//! Adding and dropping modules leaves memory as it was. This test needs a process to itself.

#![expect(unsafe_code, reason = "the test calls the code that it compiles")]

use coldcast::{Jit, Level, Module, Options};

/// The process's mapped and resident sizes, in pages.
fn pages() -> [usize; 2] {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let mut sizes = sizes.split(' ').map(|size| size.parse().unwrap());
    [sizes.next().unwrap(), sizes.next().unwrap()]
}

#[test]
fn memory_is_flat() {
    let count = std::env::var("MODULES").map_or(10_000, |count| count.parse().unwrap());
    let jit = Jit::new();
    let cycle = |n: i32| {
        let ir = format!(
            "@number{n} = thread_local global i32 {n}
             declare i32 @atexit(ptr)
             define internal void @leave() {{ ret void }}
             define i32 @f{n}() {{
               call i32 @atexit(ptr @leave)
               %x = load i32, ptr @number{n}
               ret i32 %x
             }}"
        );
        let options = Options::new().level(if n % 10 == 0 { Level::O2 } else { Level::O0 });
        // SAFETY: the module has no constructors, and the function has this type.
        unsafe {
            let loaded = jit.add(&[Module::new("cycle.ll", &ir)], &options).unwrap();
            assert_eq!(loaded.function::<extern "C" fn() -> i32>(format!("f{n}")).unwrap()(), n);
        }
    };
    (0..500).for_each(cycle);
    let before = pages();
    (0..count).for_each(cycle);
    let after = pages();
    println!("mapped and resident pages: {before:?} before {count} modules, and {after:?} after");
    // One allocation left behind by each module would take more than this.
    assert!(after[0] < before[0] + 50 && after[1] < before[1] + 50);
}

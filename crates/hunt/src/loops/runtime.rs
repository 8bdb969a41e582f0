//! The functions that programs call. None is inlined, and the optimiser leaves the larger ones alone.

use std::collections::BTreeSet;

use super::array::PERIOD;
use super::function::Type;

/// The definitions that a program's text needs, given the type of a size.
pub fn needed_by(text: &str, size: Type) -> BTreeSet<String> {
    let unwind = "call i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @keep_unwinding, ptr null)\n  unreachable";
    let peek = "{\n  %byte = load i8, ptr %address\n  ret i8 %byte\n}";
    let definitions = [
        ("@strlen(", format!("declare {size} @strlen(ptr captures(none)) nounwind willreturn memory(argmem: read)")),
        ("@sqrt(", "declare double @sqrt(double) nounwind willreturn".to_owned()),
        ("@sqrtf(", "declare float @sqrtf(float) nounwind willreturn".to_owned()),
        ("@fill(", fill()),
        ("@allocate(", allocate(size)),
        ("@throw(", format!("define void @throw() noinline noreturn cold {{\n  {unwind}\n}}")),
        (
            "@unwind_unless(",
            format!(
                "define void @unwind_unless(i1 %fine) noinline {{\n  br i1 %fine, label %return, label %unwind\n\
                 return:\n  ret void\nunwind:\n  {unwind}\n}}"
            ),
        ),
        (
            "@peek_argument(",
            format!("define i8 @peek_argument(ptr %address) noinline nounwind willreturn memory(argmem: read) {peek}"),
        ),
        ("@peek_anywhere(", format!("define weak i8 @peek_anywhere(ptr %address) noinline memory(read) {peek}")),
    ];
    definitions.into_iter().filter(|(call, _)| text.contains(call)).map(|(_, definition)| definition).collect()
}

/// Repeats a pattern all over an object.
fn fill() -> String {
    format!(
        "define void @fill(ptr %object, i32 %size, ptr %pattern) noinline optnone {{
entry:
  br label %copy
copy:
  %done = phi i32 [ 0, %entry ], [ %next, %copy ]
  %left = sub i32 %size, %done
  %count = call i32 @llvm.umin.i32(i32 %left, i32 {PERIOD})
  %target = getelementptr i8, ptr %object, i32 %done
  call void @llvm.memcpy.p0.p0.i32(ptr %target, ptr %pattern, i32 %count, i1 false)
  %next = add i32 %done, %count
  %is_full = icmp eq i32 %next, %size
  br i1 %is_full, label %return, label %copy
return:
  ret void
}}"
    )
}

/// Makes an object that starts or ends at a page that cannot be accessed. The interpreter checks every bound itself,
/// so there a block of the heap will do.
fn allocate(size: Type) -> String {
    format!(
        "define noalias ptr @allocate({size} %size, i1 %ends_at_guard) noinline optnone {{
entry:
  %is_native = load i1, ptr @is_native
  br i1 %is_native, label %map, label %heap
heap:
  %block = call ptr @malloc({size} %size)
  ret ptr %block
map:
  %padded = add {size} %size, 4095
  %inner = and {size} %padded, -4096
  %outer = add {size} %inner, 8192
  ; PROT_NONE, and MAP_PRIVATE | MAP_ANONYMOUS
  %pages = call ptr @mmap(ptr null, {size} %outer, i32 0, i32 34, i32 -1, {size} 0)
  %first = getelementptr i8, ptr %pages, i32 4096
  ; PROT_READ | PROT_WRITE
  call i32 @mprotect(ptr %first, {size} %inner, i32 3)
  %spare = sub {size} %inner, %size
  %offset = select i1 %ends_at_guard, {size} %spare, {size} 0
  %object = getelementptr i8, ptr %first, {size} %offset
  ret ptr %object
}}
declare ptr @malloc({size})
declare ptr @mmap(ptr, {size}, i32, i32, i32, {size})
declare i32 @mprotect(ptr, {size}, i32)"
    )
}

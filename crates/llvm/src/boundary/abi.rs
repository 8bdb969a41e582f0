//! Compares each exported function with its declaration in LLVM's headers.

use std::fmt::Write;
use std::process::Command;

pub struct Signature {
    pub name: &'static str,
    /// Of the result, and then of each parameter.
    pub classes: &'static [char],
}

inventory::collect!(Signature);

/// A class tells all that a calling convention could care about, and the commonest handles apart.
const CLASSIFIER: &str = r#"
#include <type_traits>
template <class T> constexpr char class_of = std::is_pointer_v<T> ? 'p' : "?bh?i???l"[sizeof(T)];
template <> constexpr char class_of<void> = '0';
template <> constexpr char class_of<double> = 'd';
template <> constexpr char class_of<LLVMAttributeRef> = 'A';
template <> constexpr char class_of<LLVMBasicBlockRef> = 'B';
template <> constexpr char class_of<LLVMContextRef> = 'C';
template <> constexpr char class_of<LLVMMetadataRef> = 'D';
template <> constexpr char class_of<LLVMModuleRef> = 'M';
template <> constexpr char class_of<LLVMTypeRef> = 'T';
template <> constexpr char class_of<LLVMUseRef> = 'U';
template <> constexpr char class_of<LLVMValueRef> = 'V';
template <char...> struct Classes;
template <class R, class... P> Classes<class_of<R>, class_of<P>...> *classes(R (*)(P...));
"#;

const HEADERS: &str = "Analysis BitReader BitWriter Comdat Core DebugInfo Error ErrorHandling ExecutionEngine IRReader LLJIT \
                       Linker Object Orc Support Target TargetMachine Transforms/PassBuilder";

#[test]
#[ignore = "needs clang 22 and LLVM's headers"]
fn every_function_is_declared_as_in_the_headers() {
    let mut program: String = HEADERS.split(' ').map(|header| format!("#include <llvm-c/{header}.h>\n")).collect();
    program += CLASSIFIER;
    let signatures = Vec::from_iter(inventory::iter::<Signature>);
    assert!(signatures.len() > 900, "only {} functions are listed", signatures.len());
    for Signature { name, classes } in signatures {
        // Those with an underscore are what `llvm-sys` calls in place of the headers' inline functions.
        let name = name.replace("LLVM_", "LLVM");
        let classes = Vec::from_iter(classes.iter().map(|class| format!("'{class}'"))).join(", ");
        writeln!(program, "static_assert(std::is_same_v<decltype(classes({name})), Classes<{classes}> *>);").unwrap();
    }
    let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    std::fs::write(&file, program).unwrap();
    let include = Command::new("llvm-config-22").arg("--includedir").output().unwrap().stdout;
    let mut clang = Command::new("clang++-22");
    clang.args(["-std=c++17", "-fsyntax-only", "-w", "-I", str::from_utf8(&include).unwrap().trim()]);
    let output = clang.arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

//! Random signatures, called in both directions between code from coldcast and code from `llc`.
//! `SEEDS=100..200 cargo test --test signatures -- --ignored` tries more.

mod native;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Output;

use fastrand::Rng;
use hunt::Target;

use self::native::{COLDCAST, Workspace, seeds};

const AVX512: &str = "+avx512f,+avx512bw";
const FUNCTIONS: usize = 120;
const SCALARS: &[&str] = &[
    "i1", "i7", "i8", "i16", "i24", "i32", "i32", "i48", "i64", "i64", "i64", "i65", "i128", "i128", "i200", "ptr",
    "half", "bfloat", "float", "double", "double", "x86_fp80", "fp128",
];
const LANES: &[&str] = &["i1", "i7", "i8", "i16", "i24", "i32", "i64", "i128", "half", "bfloat", "float", "double"];

fn conventions(target: Target) -> &'static [&'static str] {
    match target {
        Target::I686 => {
            &["ccc", "ccc", "ccc", "fastcc", "coldcc", "tailcc", "x86_stdcallcc", "x86_fastcallcc", "x86_thiscallcc"]
        }
        Target::Mingw | Target::Msvc => &[
            "ccc",
            "ccc",
            "ccc",
            "fastcc",
            "tailcc",
            "x86_vectorcallcc",
            "x86_vectorcallcc",
            "x86_64_sysvcc",
            "swiftcc",
        ],
        Target::Aarch64 | Target::Macos => &[
            "ccc",
            "ccc",
            "ccc",
            "fastcc",
            "tailcc",
            "preserve_mostcc",
            "preserve_allcc",
            "preserve_nonecc",
            "swiftcc",
        ],
        _ => &[
            "ccc",
            "ccc",
            "ccc",
            "fastcc",
            "coldcc",
            "tailcc",
            "preserve_mostcc",
            "win64cc",
            "swiftcc",
            "swiftcc",
            "ghccc",
        ],
    }
}

/// Prints the number of a function whose argument or result is wrong.
const EXPECT: &str = r#"
declare i32 @dprintf(i32, ptr, ...)
@format = constant [4 x i8] c"%d \00"
define void @expect(i1 %holds, i32 %number) {
  br i1 %holds, label %done, label %wrong
wrong:
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @format, i32 %number)
  br label %done
done:
  ret void
}
"#;

/// A value whose every bit is known to both sides.
struct Sample {
    ty: String,
    /// The path, type, width and bits of each scalar or vector in it.
    leaves: Vec<Leaf>,
}

struct Leaf {
    path: String,
    ty: String,
    width: usize,
    bits: String,
}

/// The bits of a scalar, the highest first. A float is an ordinary number, which the x87 moves unchanged.
fn scalar_bits(rng: &mut Rng, ty: &str) -> String {
    let (start, width) = match ty {
        "half" | "bfloat" => ("001", 16),
        "float" => ("001", 32),
        "double" => ("001", 64),
        "x86_fp80" => ("00111111111111111", 80),
        "fp128" => ("001", 128),
        "ptr" => ("", 32),
        _ => ("", ty[1..].parse().unwrap()),
    };
    start.chars().chain(std::iter::repeat_with(|| rng.digit(2))).take(width).collect()
}

fn sample(rng: &mut Rng, target: Target, depth: u32) -> Sample {
    match rng.u8(..8) {
        0 if depth > 0 => {
            let fields = Vec::from_iter((0..rng.usize(..5)).map(|_| sample(rng, target, depth - 1)));
            let ty = format!("{{ {} }}", Vec::from_iter(fields.iter().map(|field| &*field.ty)).join(", "));
            let within = |(index, field): (usize, Sample)| {
                field.leaves.into_iter().map(move |leaf| Leaf { path: format!(", {index}{}", leaf.path), ..leaf })
            };
            Sample { ty, leaves: fields.into_iter().enumerate().flat_map(within).collect() }
        }
        1 | 2 => {
            let (lane, count) = (rng.choice(LANES).unwrap(), rng.choice([1, 2, 2, 3, 4, 4, 6, 8, 9, 16, 32]).unwrap());
            Sample::leaf(format!("<{count} x {lane}>"), (0..count).map(|_| scalar_bits(rng, lane)).collect())
        }
        _ => {
            let ty = rng.choice(SCALARS).filter(|&&ty| target.has_x87() || ty != "x86_fp80").unwrap_or(&"fp128");
            Sample::leaf((*ty).to_owned(), scalar_bits(rng, ty))
        }
    }
}

fn pointer(rng: &mut Rng) -> Sample {
    Sample::leaf("ptr".into(), scalar_bits(rng, "ptr"))
}

/// A scalar, or a vector of up to `most_bits` that fills registers. AVX-512 has ways of its own for the others.
fn sample_for_avx512(rng: &mut Rng, most_bits: usize) -> Sample {
    let lane = rng.choice(["i8", "i16", "i32", "i64", "float", "double"]).unwrap();
    let bits = rng.choice([0, 128, 256, 512, 512, 512, most_bits]).unwrap();
    let count = bits / scalar_bits(rng, lane).len();
    let ty = if count == 0 { lane.to_owned() } else { format!("<{count} x {lane}>") };
    let bits: String = (0..count.max(1)).map(|_| scalar_bits(rng, lane)).collect();
    Sample::leaf(ty, bits)
}

impl Leaf {
    fn number(&self) -> String {
        let padded = format!("{:0>1$}", self.bits, self.width.next_multiple_of(4));
        let digit = |bits: &[u8]| format!("{:x}", u8::from_str_radix(str::from_utf8(bits).unwrap(), 2).unwrap());
        format!("u0x{}", String::from_iter(padded.as_bytes().chunks(4).map(digit)))
    }
}

impl Sample {
    fn leaf(ty: String, bits: String) -> Self {
        Self { ty: ty.clone(), leaves: vec![Leaf { path: String::new(), ty, width: bits.len(), bits }] }
    }

    /// Defines `%name`.
    fn make(&self, name: &str, out: &mut String) {
        let mut whole = "zeroinitializer".to_owned();
        for (index, leaf @ Leaf { path, ty, width, .. }) in self.leaves.iter().enumerate() {
            let cast = if ty == "ptr" { "inttoptr" } else { "bitcast" };
            writeln!(out, "  %{name}.{index} = {cast} i{width} {} to {ty}", leaf.number()).unwrap();
            if !path.is_empty() {
                writeln!(out, "  %{name}.in{index} = insertvalue {} {whole}, {ty} %{name}.{index}{path}", self.ty)
                    .unwrap();
            }
            whole = format!("%{name}.{}{index}", if path.is_empty() { "" } else { "in" });
        }
        writeln!(out, "  %{name} = freeze {} {whole}", self.ty).unwrap();
    }

    /// Checks `%name`, which belongs to function `number`.
    fn check(&self, name: &str, number: usize, out: &mut String) {
        for (index, leaf @ Leaf { path, ty, width, .. }) in self.leaves.iter().enumerate() {
            let (take, at) = (if path.is_empty() { "freeze" } else { "extractvalue" }, format!("%{name}.at{index}"));
            let cast = if ty == "ptr" { "ptrtoint" } else { "bitcast" };
            writeln!(out, "  {at} = {take} {} %{name}{path}\n  {at}.bits = {cast} {ty} {at} to i{width}", self.ty)
                .unwrap();
            writeln!(out, "  {at}.same = icmp eq i{width} {at}.bits, {}", leaf.number()).unwrap();
            writeln!(out, "  call void @expect(i1 {at}.same, i32 {number})").unwrap();
        }
    }

    /// An attribute that says how a narrow integer is extended, now and then.
    fn extension(&self, rng: &mut Rng) -> &'static str {
        if self.ty.starts_with('i') { rng.choice(["", "zeroext", "signext", "inreg"]).unwrap() } else { "" }
    }
}

/// Adds a function that reads variable arguments and a call of it, and gives its declaration. It is for the targets whose
/// list of those is one pointer.
fn add_variadic(rng: &mut Rng, number: usize, callers: &mut String, callees: &mut String) -> String {
    let mut draw = |types: &[&str], most| {
        Vec::from_iter((0..rng.usize(..most)).map(|_| {
            let ty = rng.choice(types).unwrap();
            Sample::leaf((*ty).into(), scalar_bits(rng, ty))
        }))
    };
    let (fixed, rest) =
        (draw(&["i8", "i32", "i64", "float", "double"], 12), draw(&["i32", "i64", "ptr", "double"], 12));
    let list = |stem: &str, args: &[Sample]| {
        String::from_iter(args.iter().enumerate().map(|(index, arg)| format!(", {} %{stem}{index}", arg.ty)))
    };
    let head = format!("void @f{number}(i32 %first{}, ...)", list("a", &fixed));
    writeln!(callees, "define {head} #0 {{\n  %list = alloca ptr\n  call void @llvm.va_start(ptr %list)").unwrap();
    writeln!(callers, "declare {head}\ndefine void @call{number}() #0 {{").unwrap();
    for (stem, args) in [("a", &fixed), ("v", &rest)] {
        for (index, arg) in args.iter().enumerate() {
            let name = format!("{stem}{index}");
            if stem == "v" {
                // Each takes a word, which LLVM's `va_arg` does not know of a narrow one on Windows.
                writeln!(
                    callees,
                    "  %{name}.place = load ptr, ptr %list\n  %{name} = load {}, ptr %{name}.place",
                    arg.ty
                )
                .unwrap();
                writeln!(callees, "  va_arg ptr %list, i64").unwrap();
            }
            arg.make(&name, callers);
            arg.check(&name, number, callees);
        }
    }
    let types = String::from_iter(fixed.iter().map(|arg| format!(", {}", arg.ty)));
    writeln!(callers, "  call void (i32{types}, ...) @f{number}(i32 0{}{})", list("a", &fixed), list("v", &rest))
        .unwrap();
    for module in [callers, callees] {
        *module += "  ret void\n}\n";
    }
    head
}

/// The module with the calls, the module with the functions, and the declaration of each function.
fn modules(rng: &mut Rng, target: Target, features: &str) -> (String, String, Vec<String>) {
    let triple = target.triple();
    let start = format!("target triple = \"{triple}\"\nattributes #0 = {{ \"target-features\"=\"{features}\" }}\n");
    let (mut callers, mut callees, mut heads) = (start.clone(), start, Vec::new());
    callers += EXPECT;
    callees += "declare void @expect(i1, i32)\n";
    let mut main = String::new();
    for number in 0..FUNCTIONS {
        writeln!(main, "  call void @call{number}()").unwrap();
        if (target.is_windows() || target == Target::Macos) && rng.u8(..6) == 0 {
            heads.push(add_variadic(rng, number, &mut callers, &mut callees));
            continue;
        }
        let is_wide = features == AVX512;
        let pick =
            |rng: &mut Rng, most_bits| if is_wide { sample_for_avx512(rng, most_bits) } else { sample(rng, target, 2) };
        let (result, mut args) = (pick(rng, 512), Vec::from_iter((0..rng.usize(..14)).map(|_| pick(rng, 1024))));
        // LLVM disagrees with itself in three ways: a `coldcc` function restores every register that holds a result
        // except `rax`; where the callee pops its arguments, the two sides round the room for aligned ones differently; and
        // a `preserve_allcc` function on AArch64 that needs every register saves some at the wrong offsets.
        let is_word =
            |sample: &Sample| matches!(&*sample.ty, "i1" | "i7" | "i8" | "i16" | "i24" | "i32" | "i48" | "i64" | "ptr");
        let convention = rng
            .choice(conventions(target).iter().copied())
            .filter(|&name| !matches!(name, "coldcc" | "preserve_allcc" | "ghccc") || is_word(&result))
            .filter(|&name| !is_wide || !matches!(name, "coldcc" | "win64cc"))
            .unwrap_or("ccc");
        let is_fragile = matches!(convention, "tailcc" | "preserve_allcc")
            || (convention.starts_with("x86_") && target == Target::I686);
        args.retain(|arg| !is_fragile || is_word(arg) || matches!(&*arg.ty, "float" | "double"));
        if convention == "x86_vectorcallcc" {
            // LLVM crashes on one.
            args.retain(|arg| !arg.ty.contains("x86_fp80"));
        }
        if convention == "ghccc" {
            // It has ten registers for words and six for floats, and nothing else.
            let mut left = [10, 6];
            args.retain(|arg| {
                let kind = usize::from(!is_word(arg));
                left[kind] -= 1;
                left[kind] >= 0
                    && (is_word(arg) || matches!(&*arg.ty, "float" | "double" | "<4 x i32>" | "<2 x double>"))
            });
        }
        let mut params = Vec::from_iter(
            args.iter().enumerate().map(|(index, arg)| format!("{} {} %a{index}", arg.ty, arg.extension(rng))),
        );
        let [has_context, has_error] = [(); 2].map(|()| convention == "swiftcc" && rng.bool());
        let [context, sent, received] = [(); 3].map(|()| pointer(rng));
        if has_context {
            params.insert(rng.usize(..=params.len()), "ptr swiftself %context".into());
        }
        if has_error {
            params.insert(rng.usize(..=params.len()), "ptr swifterror %error".into());
        }
        let head = format!("{convention} {} {} @f{number}({})", result.extension(rng), result.ty, params.join(", "));

        writeln!(callees, "define {head} #0 {{").unwrap();
        for (index, arg) in args.iter().enumerate() {
            arg.check(&format!("a{index}"), number, &mut callees);
        }
        if has_context {
            context.check("context", number, &mut callees);
        }
        if has_error {
            callees += "  %sent = load ptr, ptr %error\n";
            sent.check("sent", number, &mut callees);
            received.make("received", &mut callees);
            callees += "  store ptr %received, ptr %error\n";
        }
        result.make("r", &mut callees);
        writeln!(callees, "  ret {} %r\n}}", result.ty).unwrap();

        writeln!(callers, "declare {head}\ndefine void @call{number}() #0 {{").unwrap();
        for (index, arg) in args.iter().enumerate() {
            arg.make(&format!("a{index}"), &mut callers);
        }
        context.make("context", &mut callers);
        sent.make("sent", &mut callers);
        if has_error {
            callers += "  %error = alloca swifterror ptr\n  store ptr %sent, ptr %error\n";
        }
        writeln!(callers, "  %r = call {head}").unwrap();
        if has_error {
            callers += "  %received = load ptr, ptr %error\n";
            received.check("received", number, &mut callers);
        }
        result.check("r", number, &mut callers);
        callers += "  ret void\n}\n";
        heads.push(head);
    }
    (callers + &format!("define i32 @main() {{\n{main}  ret i32 0\n}}\n"), callees, heads)
}

#[test]
#[ignore = "needs llc-22"]
#[cfg(target_arch = "x86_64")]
fn calls_agree_with_llvm() {
    compare_with_llvm(Target::X86_64, x86_features());
}

#[test]
#[ignore = "needs llc-22 and gcc-multilib"]
#[cfg(target_arch = "x86_64")]
fn calls_agree_with_llvm_on_i686() {
    compare_with_llvm(Target::I686, x86_features());
}

#[test]
#[ignore = "needs llc-22, clang-22, lld-22 and qemu-user"]
fn calls_agree_with_llvm_on_aarch64() {
    compare_with_llvm(Target::Aarch64, ["+neon", "+neon", "+neon,+fullfp16"]);
}

#[test]
#[ignore = "needs llc-22, clang-22, lld-22 and qemu-user"]
fn calls_agree_with_llvm_on_macos() {
    compare_with_llvm(Target::Macos, ["+neon", "+neon", "+neon,+fullfp16"]);
}

#[test]
#[ignore = "needs llc-22, MinGW and wine"]
#[cfg(target_arch = "x86_64")]
fn calls_agree_with_llvm_on_windows() {
    compare_with_llvm(Target::Mingw, ["+sse2", "+avx2", "+avx"]);
    compare_with_llvm(Target::Msvc, ["+avx", "+sse2", "+avx2"]);
}

#[cfg(target_arch = "x86_64")]
fn x86_features() -> [&'static str; 3] {
    let widest = if is_x86_feature_detected!("avx512bw") { AVX512 } else { "+avx" };
    println!("The widest vectors are those of {widest}.");
    ["+sse2", "+avx2", widest]
}

fn compare_with_llvm(target: Target, features: [&str; 3]) {
    for seed in seeds(0..6) {
        let (features, level) = (features[seed as usize % 3], ["-O0", "-O2"][seed as usize / 3 % 2]);
        let (callers, callees, heads) = modules(&mut Rng::with_seed(seed), target, features);
        let workspace = Workspace::new();
        for (name, text) in [("callers", callers), ("callees", callees)] {
            let source = format!("{name}.ll");
            workspace.write(&source, &text);
            workspace.build(&[COLDCAST, "compile", level, &source, "-o", &format!("{name}.coldcast.o")]);
            workspace.build(&[
                "llc-22",
                "-O1",
                "-relocation-model=pic",
                "-filetype=obj",
                &source,
                "-o",
                &format!("{name}.llc.o"),
            ]);
        }
        for objects in [["callers.coldcast.o", "callees.llc.o"], ["callers.llc.o", "callees.coldcast.o"]] {
            let Output { status, stdout, .. } = workspace.link_and_run(target, &objects);
            let numbers = str::from_utf8(&stdout).unwrap().split_whitespace();
            let wrong = BTreeSet::from_iter(numbers.map(|number| &heads[number.parse::<usize>().unwrap()]));
            assert!(status.success() && wrong.is_empty(), "seed {seed}, {objects:?}: {status}, wrong: {wrong:#?}");
        }
    }
}

//! Each `llvm.x86` intrinsic, run beside the code that `llc` makes for it.

#![cfg(target_arch = "x86_64")]

mod native;

use std::fmt::Write;

use hunt::Target;

use self::native::{COLDCAST, Workspace};

const DECLARATIONS: &str = include_str!("intrinsics/declarations.ll");
const SSE: &str = "+sse4.2,+crc32,+aes,+pclmul,+sha,+bmi,+bmi2,+clflushopt,+clwb,+mmx";
const AVX: &str = "+avx2,+fma,+f16c,+vaes,+vpclmulqdq";

struct Intrinsic<'a> {
    name: &'a str,
    result: &'a str,
    params: Vec<&'a str>,
}

fn parse(line: &str) -> Option<Intrinsic<'_>> {
    let (result, rest) = line.strip_prefix("declare ")?.split_once(" @llvm.x86.")?;
    let (name, params) = rest.strip_suffix(')')?.split_once('(')?;
    Some(Intrinsic { name, result, params: params.split(", ").filter(|param| !param.is_empty()).collect() })
}

impl Intrinsic<'_> {
    fn needs_avx(&self) -> bool {
        ["avx", "fma", "vcvt"].iter().any(|stem| self.name.starts_with(stem)) || self.name.ends_with(".256")
    }

    fn can_run_here(&self) -> bool {
        match self.name {
            name if name.starts_with("sha") => is_x86_feature_detected!("sha"),
            name if name.starts_with("aesni") && self.needs_avx() => is_x86_feature_detected!("vaes"),
            "pclmulqdq.256" => is_x86_feature_detected!("vpclmulqdq"),
            _ => true,
        }
    }

    /// The constants to call it with. With `None`, every argument is read from memory.
    fn immediates(&self) -> &'static [Option<u32>] {
        match self.name {
            name if name.contains("gather") => &[Some(1), Some(8)],
            name if name.contains(".cmp.") || name.contains("round") || name.contains("ps2ph") => &[Some(1), Some(6)],
            name if ["pslli", "psrli", "psrai"].iter().any(|stem| name.contains(stem)) => &[None, Some(3), Some(256)],
            name if name.contains("carry") || name.contains("borrow") => &[None, Some(0)],
            _ if self.params.iter().any(|param| param.ends_with("immarg")) => &[Some(0x0d), Some(0x72), Some(0xb1)],
            _ => &[None],
        }
    }

    /// A function that reads its arguments, and writes its result to the memory that any pointer argument is in.
    fn caller(&self, name: &str, features: &str, immediate: Option<u32>) -> String {
        let mut text = format!("define void @{name}(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n");
        text += "  %memory = getelementptr i8, ptr %out, i64 64\n";
        let position = if self.result.starts_with('{') { 0 } else { self.params.len().saturating_sub(1) };
        let argument = |(index, &param): (usize, &&str)| {
            let ty = param.trim_end_matches(" immarg");
            writeln!(text, "  %p{index} = getelementptr [32 x i8], ptr %in, i64 {index}").unwrap();
            writeln!(text, "  %a{index} = load {ty}, ptr %p{index}").unwrap();
            match immediate {
                Some(value) if index == position => format!("{ty} {value}"),
                _ if ty == "ptr" => "ptr %memory".into(),
                _ if self.name.contains("gather") && index == 2 => {
                    let lane = &ty[ty.len() - 4..ty.len() - 1];
                    writeln!(text, "  %near = ashr {ty} %a2, splat ({lane} {})", if lane == "i32" { 28 } else { 60 })
                        .unwrap();
                    format!("{ty} %near")
                }
                // Which of two NaNs comes out depends on the form of the instruction.
                _ if self.name.starts_with("fma") => {
                    writeln!(text, "  %nan{index} = fcmp uno {ty} %a{index}, %a{index}").unwrap();
                    let mask = format!("{} i1>", &ty[..4]);
                    writeln!(text, "  %n{index} = select {mask} %nan{index}, {ty} zeroinitializer, {ty} %a{index}")
                        .unwrap();
                    format!("{ty} %n{index}")
                }
                _ => format!("{ty} %a{index}"),
            }
        };
        let arguments: Vec<_> = self.params.iter().enumerate().map(argument).collect();
        let call = format!("call {} @llvm.x86.{}({})", self.result, self.name, arguments.join(", "));
        match self.result {
            "void" => text + &format!("  {call}\n  ret void\n}}\n"),
            ty => text + &format!("  %result = {call}\n  store {ty} %result, ptr %out\n  ret void\n}}\n"),
        }
    }
}

#[test]
fn every_intrinsic_compiles() {
    let (workspace, mut module) = (Workspace::new(), DECLARATIONS.to_owned());
    for (number, intrinsic) in DECLARATIONS.lines().filter_map(parse).enumerate() {
        module += &intrinsic.caller(&format!("f{number}"), AVX, intrinsic.immediates()[0]);
    }
    workspace.write("all.ll", &module);
    workspace.build(&[COLDCAST, "compile", "all.ll", "-o", "all.o"]);
}

#[test]
#[ignore = "needs llc-22, and a processor with AVX2"]
fn intrinsics_give_what_llvms_do() {
    let (mut module, mut table) = (DECLARATIONS.to_owned(), String::new());
    let mut prototypes = include_str!("intrinsics/driver.c").to_owned();
    for intrinsic in DECLARATIONS.lines().skip(1).map_while(parse) {
        if !intrinsic.can_run_here() {
            eprintln!("This processor cannot run {}.", intrinsic.name);
            continue;
        }
        let all_features = [SSE.to_owned(), format!("{SSE},{AVX}")];
        for features in &all_features[intrinsic.needs_avx().into()..] {
            for &immediate in intrinsic.immediates() {
                let number = table.len();
                module += &intrinsic.caller(&format!("SIDE{number}"), features, immediate);
                writeln!(prototypes, "Function theirs{number}, ours{number};").unwrap();
                let name = format!("{} {immediate:?} {}", intrinsic.name, if features == SSE { "SSE" } else { "AVX" });
                writeln!(table, "{{\"{name}\", theirs{number}, ours{number}}},").unwrap();
            }
        }
    }
    let workspace = Workspace::new();
    workspace.write("driver.c", &format!("{prototypes}const struct Pair pairs[] = {{{table} {{0}}}};\n"));
    workspace.write("theirs.ll", &module.replace("SIDE", "theirs"));
    workspace.write("ours.ll", &module.replace("SIDE", "ours"));
    workspace.build(&["llc-22", "-O1", "--relocation-model=pic", "-filetype=obj", "theirs.ll"]);
    workspace.build(&["cc", "-c", "driver.c"]);
    for level in ["-O0", "-O2"] {
        workspace.build(&[COLDCAST, "compile", level, "ours.ll", "-o", "ours.o"]);
        let output = workspace.link_and_run(Target::X86_64, &["driver.o", "theirs.o", "ours.o"]);
        assert!(output.status.success(), "{level}: {}", output.status);
        assert_eq!(String::from_utf8_lossy(&output.stdout), "", "{level}");
    }
}

#[test]
#[ignore = "needs clang-22, libsimde-dev, and a processor with AVX2"]
fn newer_intrinsics_give_what_portable_c_does() {
    let workspace = Workspace::new();
    workspace.write("cases.c", include_str!("intrinsics/avx512.c"));
    let output_of = |compiler: &[&str], flags: &[&str]| {
        workspace.build(&[compiler, flags, &["-c", "cases.c"]].concat());
        let output = workspace.link_and_run(Target::X86_64, &["cases.o"]);
        assert!(output.status.success(), "{flags:?}: {}", output.status);
        String::from_utf8(output.stdout).unwrap()
    };
    let expected = output_of(&["clang-22"], &["-DPORTABLE", "-w"]);
    assert!(expected.lines().count() > 100);
    let mut flags = vec!["-march=icelake-server", "-mavxvnniint8", "-mavxvnniint16"];
    if !is_x86_feature_detected!("vaes") || !is_x86_feature_detected!("vpclmulqdq") {
        eprintln!("This processor cannot run AES or carry-less products in 256 bits.");
        flags.extend(["-mno-vaes", "-mno-vpclmulqdq"]);
    }
    for level in ["-O0", "-O2"] {
        let actual = output_of(&[COLDCAST, "cc", level], &flags);
        let wrong = Vec::from_iter(actual.lines().filter(|line| !expected.lines().any(|right| right == *line)));
        assert!(wrong.is_empty() && actual.lines().count() > 100, "{level}: {wrong:#?}");
    }
}

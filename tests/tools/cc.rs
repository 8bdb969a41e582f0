//! `coldcast cc` and `c++`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{COLDCAST, folder_with, run, text};

#[test]
#[ignore = "needs clang"]
fn cc_builds_with_clang_as_its_front_end() {
    let main = "#include \"seven.h\"\nint main(void) { return seven(); }";
    let seven = "extern \"C\" int seven() { try { throw 7; } catch (int thrown) { return thrown; } }";
    let folder = folder_with(&[("main.c", main), ("seven.h", "int seven(void);"), ("seven.cpp", seven)]);
    for level in ["-O0", "-O2 -g"] {
        run(&folder, COLDCAST, &format!("cc {level} -MD -ffunction-sections -c main.c")).assert().success().stderr("");
        assert!(fs::read_to_string(folder.path().join("main.d")).unwrap().starts_with("main.o: main.c seven.h"));
        let object = text(&fs::read(folder.path().join("main.o")).unwrap());
        assert!(object.contains(".text.main") && !object.contains(".llvm_addrsig"));
        run(&folder, COLDCAST, &format!("c++ {level} main.o seven.cpp -o prog")).assert().success();
        run(&folder, folder.path().join("prog"), "").assert().code(7);
    }
    run(&folder, COLDCAST, "cc -c -x c -").write_stdin("int broken").assert().code(1);
    for flag in ["-fsanitize=address", "--coverage", "-fprofile-generate", "-fsanitize=local-bounds"] {
        let refused = run(&folder, COLDCAST, "cc -c main.c").arg(flag).assert().code(1);
        assert!(text(&refused.get_output().stderr).contains(flag.split('=').next().unwrap()), "{flag}");
    }
}

#[test]
#[ignore = "needs clang"]
fn cc_honours_a_flag_that_leaves_no_trace_in_the_ir_or_refuses_it() {
    let source = r#"int zero = 0;
        void use(void *) __attribute__((warning("too long")));
        double f(double x) { char buffer[400]; use(buffer); return x + 1; }
        __asm__(".pushsection .rodata; .incbin \"blob\"; .popsection");"#;
    let intel = r#"__asm__(".text; f: push rbx; mov rax, [rbx + 8]; pop rbx; ret");"#;
    let folder = folder_with(&[("a.c", source), ("intel.c", intel), ("inc/blob", "the blob")]);
    let cc = |flags: &str| run(&folder, COLDCAST, &format!("cc -Iinc -O2 -c {flags}")).assert();
    let symbols = |object| text(&run(&folder, "nm", object).assert().success().get_output().stdout);

    let debian = "-g -ffile-prefix-map=/a=. -fstack-protector-strong -fstack-clash-protection -Wformat -fcf-protection \
                  -Werror=format-security -Wdate-time -D_FORTIFY_SOURCE=2 -fno-omit-frame-pointer";
    let generators =
        "-MD -MT a.o -MF a.d -fPIC -pthread -pipe -fvisibility=hidden -fdiagnostics-color=always -std=gnu11";
    for flags in [debian, generators, "-m32", "-g -fno-integrated-as", "-Werror -Wframe-larger-than=1000"] {
        cc(&format!("a.c -Wno-attribute-warning {flags}")).success().stderr("");
    }
    assert!(text(&cc("a.c -fno-zero-initialized-in-bss").success().get_output().stderr).contains("too long"));
    assert!(
        symbols("a.o").contains("D zero") && text(&fs::read(folder.path().join("a.o")).unwrap()).contains("the blob")
    );
    cc("intel.c -masm=intel").success();
    assert!(!symbols("intel.o").contains("rbx"));

    for (flags, name) in [
        ("-Werror", "too long"),
        ("-Werror=frame-larger-than -Wframe-larger-than=100", "frame-larger-than"),
        ("-MJ a.json", "-MJ"),
        ("-femulated-tls", "-femulated-tls"),
        ("-fstack-usage", "-fstack-usage"),
        ("-fno-use-init-array", "-fno-use-init-array"),
        ("-mllvm -x86-cmov-converter=false", "x86-cmov-converter"),
        ("-m16", "code16"),
        ("-m32 -mregparm=3", "-mregparm"),
        ("-m32 -march=pentium", "pentium"),
        ("-m32 -march=i686", "sse2"),
    ] {
        assert!(text(&cc(&format!("a.c {flags}")).code(1).get_output().stderr).contains(name), "{flags}");
    }
}

#[test]
#[ignore = "needs clang"]
fn cc_starts_clang_once_and_leaves_the_files_that_clang_would() {
    let files = [
        ("src/a $b.c", "#include \"a.h\"\n#warning mind\nint main(void) { return SEVEN; }"),
        ("src/a.h", "#define SEVEN 7"),
        ("out/kept", ""),
        ("clang", "#!/bin/sh\necho \"$*\" >>\"$LOG\"; exec clang-22 \"$@\""),
    ];
    let log = tempfile::NamedTempFile::new().unwrap();
    for (flags, starts_once) in [
        ("-c", true),
        ("-c -O2 -g -MMD -MP", true),
        ("-c -MD -o out/x$y.o -lm", true),
        ("-c -m32 -MD -MF out/deps -o out/x.o", true),
        ("-c -MMD -MT other -o first.o -o out/x.o", true),
        ("-c -Wp,-MMD,out/deps -o out/x.o", true),
        ("-E -o out/x.i", true),
        ("-c -ftime-trace -o out/x.o", false),
        ("-c -MMD -fno-integrated-as -oout/x.o", false),
        ("-c -MMD -fno-integrated-as -o out/x.o", false),
    ] {
        let [ours, theirs] = [(); 2].map(|()| folder_with(&files));
        let wrapper = ours.path().join("clang");
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(&log, "").unwrap();
        let mut cc = run(&ours, COLDCAST, &format!("cc {flags}"));
        let said = cc.arg(files[0].0).env("COLDCAST_CLANG", &wrapper).env("LOG", log.path()).assert().success();
        let expected = run(&theirs, "clang-22", flags).arg(files[0].0).assert().success();
        assert_eq!(text(&said.get_output().stderr), text(&expected.get_output().stderr), "{flags}");
        let starts = fs::read_to_string(&log).unwrap();
        assert_eq!(starts.lines().count() == 1 && !starts.contains("-###"), starts_once, "{flags}");

        for file in walkdir::WalkDir::new(&theirs).into_iter().map(Result::unwrap).filter(|file| file.path().is_file())
        {
            let own = fs::read(ours.path().join(file.path().strip_prefix(&theirs).unwrap())).expect(flags);
            match file.path().extension().and_then(|extension| extension.to_str()) {
                Some("o") => assert!(own.starts_with(b"\x7fELF") && !text(&own).contains(".llvm_addrsig"), "{flags}"),
                Some("json") => {}
                _ => assert_eq!(text(&own), fs::read_to_string(file.path()).unwrap(), "{flags}"),
            }
        }
    }
}

//! Random calls to the C library, on strings that are constant or not. The optimiser must leave what the library leaves.

use std::fmt::Write;

use assert_cmd::cargo::cargo_bin_cmd;
use fastrand::Rng;

const TEXTS: [&str; 12] =
    ["", "a", "ab", "abc", "abcabc", "b", "ba\\00c", "\\80\\FFa", "12", "-0x1f", " +077", "99999999999"];
const FORMATS: [(&str, &str); 5] = [("", ""), ("ab", ""), ("a%%", ""), ("%s", ", ptr $s"), ("%c", ", i32 $c")];

/// Each with its result's type. `$d` is a buffer that holds a string, `$s` a string, `$c` a character and `$n` a size.
/// Every string has room after it, so no size reaches past an object.
const CALLS: [&str; 30] = [
    "i64 @strlen(ptr $s)",
    "i64 @strnlen(ptr $s, i64 $n)",
    "i32 @strcmp(ptr $s, ptr $s)",
    "i32 @strncmp(ptr $s, ptr $s, i64 $n)",
    "i32 @memcmp(ptr $s, ptr $s, i64 $n)",
    "ptr @memchr(ptr $s, i32 $c, i64 $n)",
    "ptr @memrchr(ptr $s, i32 $c, i64 $n)",
    "ptr @strchr(ptr $s, i32 $c)",
    "ptr @strrchr(ptr $s, i32 $c)",
    "ptr @strstr(ptr $s, ptr $s)",
    "ptr @strpbrk(ptr $s, ptr $s)",
    "i64 @strspn(ptr $s, ptr $s)",
    "i64 @strcspn(ptr $s, ptr $s)",
    "ptr @strcpy(ptr $d, ptr $s)",
    "ptr @stpcpy(ptr $d, ptr $s)",
    "ptr @strncpy(ptr $d, ptr $s, i64 $n)",
    "ptr @stpncpy(ptr $d, ptr $s, i64 $n)",
    "ptr @strcat(ptr $d, ptr $s)",
    "ptr @strncat(ptr $d, ptr $s, i64 $n)",
    "ptr @mempcpy(ptr $d, ptr $s, i64 $n)",
    "ptr @memccpy(ptr $d, ptr $s, i32 $c, i64 $n)",
    "ptr @__strcpy_chk(ptr $d, ptr $s, i64 48)",
    "ptr @__strncpy_chk(ptr $d, ptr $s, i64 $n, i64 48)",
    "i64 @atol(ptr $s)",
    "i64 @strtol(ptr $s, ptr null, i32 0)",
    "i64 @strtoul(ptr $s, ptr null, i32 16)",
    "i32 @ffs(i32 $c)",
    "i32 @toascii(i32 $c)",
    "i32 (ptr, ptr, ...) @sprintf(ptr $d, ptr $f)",
    "i32 (ptr, i64, ptr, ...) @snprintf(ptr $d, i64 $n, ptr $f)",
];

fn declaration(call: &str) -> String {
    let (start, args) = call.split_once('@').unwrap();
    let (name, args) = args.trim_end_matches(')').split_once('(').unwrap();
    let params = Vec::from_iter(args.split(", ").map(|arg| &arg[..3])).join(", ");
    format!("declare {} @{name}({params}{})\n", &start[..3], if start.contains("...") { ", ..." } else { "" })
}

/// A function that makes one call, and prints its result and the buffer.
fn case(index: usize, rng: &mut Rng) -> String {
    let (format, (_, format_args)) = rng.choice(FORMATS.into_iter().enumerate()).unwrap();
    let template = rng.choice(CALLS).unwrap().replace("$f", &format!("@format{format}{format_args}"));
    let mut text = format!("define void @case{index}() noinline {{\n  call void @reset()\n");
    let (mut pieces, mut first_pointer) = (template.split('$'), None);
    let mut call = pieces.next().unwrap().to_owned();
    for (position, piece) in pieces.enumerate() {
        let string = |rng: &mut Rng| {
            format!("getelementptr inbounds (i8, ptr @text{}, i64 {})", rng.usize(..TEXTS.len()), rng.usize(..5) / 3)
        };
        let (ty, mut value) = match &piece[..1] {
            "d" => ("ptr", "@buffer".to_owned()),
            "s" => ("ptr", string(rng)),
            "c" => ("i32", rng.choice([0, 97, 98, 99, 128, 255, 353, 256, -1]).unwrap().to_string()),
            _ => ("i64", rng.choice([0, 1, 1, 2, 3, 4, 7, 8]).unwrap().to_string()),
        };
        let name = format!("%arg{position}");
        if rng.usize(..4) == 0 {
            writeln!(text, "  store volatile {ty} {value}, ptr @hidden\n  {name} = load volatile {ty}, ptr @hidden")
                .unwrap();
            value = name;
        } else if &piece[..1] == "s" && rng.usize(..8) == 0 {
            writeln!(text, "  %which{position} = load volatile i1, ptr @buffer.flag").unwrap();
            writeln!(text, "  {name} = select i1 %which{position}, ptr {value}, ptr {}", string(rng)).unwrap();
            value = name;
        }
        call += &format!("{value}{}", &piece[1..]);
        first_pointer.get_or_insert(value);
    }
    let (ty, base) = (&call[..3], first_pointer.unwrap());
    let result = match (ty, rng.usize(..4)) {
        ("ptr", 0) => "%test = icmp eq ptr %r, null\n  %shown = zext i1 %test to i64".to_owned(),
        ("ptr", 1) => format!("%test = icmp eq ptr %r, {base}\n  %shown = zext i1 %test to i64"),
        ("ptr", _) => format!("%shown = call i64 @offset(ptr %r, ptr {base})"),
        (_, 0) => format!("%test = icmp ne {ty} %r, 0\n  %shown = zext i1 %test to i64"),
        // Only the sign of a comparison is fixed.
        ("i32", _) if call.contains("cmp") => "%shown = call i64 @llvm.scmp.i64.i32(i32 %r, i32 0)".to_owned(),
        ("i32", _) => "%shown = sext i32 %r to i64".to_owned(),
        _ => "%shown = add i64 %r, 0".to_owned(),
    };
    text + &format!("  %r = call {call}\n  {result}\n  call void @show(i32 {index}, i64 %shown)\n  ret void\n}}\n")
}

const SUPPORT: &str = r#"
@buffer = global [48 x i8] zeroinitializer
@buffer.flag = global i1 true
@hidden = global i64 0
@line = constant [20 x i8] c"%d: %ld %lx %lx %lx\00"
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @reset() noinline optnone {
  store [3 x i64] [i64 u0x7777777777007978, i64 u0x7777777777777777, i64 u0x7777777777777777], ptr @buffer
  ret void
}

define i64 @offset(ptr %found, ptr %base) noinline optnone {
  %end = ptrtoint ptr %found to i64
  %start = ptrtoint ptr %base to i64
  %offset = sub i64 %end, %start
  %is_null = icmp eq ptr %found, null
  %shown = select i1 %is_null, i64 -1, i64 %offset
  ret i64 %shown
}

define void @show(i32 %index, i64 %result) noinline optnone {
  %a = load i64, ptr @buffer
  %b = load i64, ptr getelementptr (i8, ptr @buffer, i64 8)
  %c = load i64, ptr getelementptr (i8, ptr @buffer, i64 16)
  call i32 (ptr, ...) @printf(ptr @line, i32 %index, i64 %result, i64 %a, i64 %b, i64 %c)
  call i32 @putchar(i32 10)
  ret void
}
"#;

fn constant(name: &str, text: &str) -> String {
    let length = text.len() - 2 * text.matches('\\').count();
    format!("@{name} = constant [24 x i8] c\"{text}{}\"\n", "\\00".repeat(24 - length))
}

#[test]
fn calls_to_the_library_give_what_the_library_gives() {
    let mut rng = Rng::with_seed(1);
    let cases = Vec::from_iter((0..3000).map(|index| case(index, &mut rng)));
    let mut module = format!("{SUPPORT}{}{}", cases.concat(), CALLS.map(declaration).concat());
    module.extend(TEXTS.iter().enumerate().map(|(index, text)| constant(&format!("text{index}"), text)));
    module.extend(FORMATS.iter().enumerate().map(|(index, (text, _))| constant(&format!("format{index}"), text)));
    let calls = String::from_iter((0..cases.len()).map(|index| format!("  call void @case{index}()\n")));
    module += &format!("define i32 @main() {{\n{calls}  ret i32 0\n}}\n");

    let [plain, optimised] = ["-O0", "-O2"].map(|level| {
        let ran = cargo_bin_cmd!("coldcast").args(["run", level, "--explain", "-"]).write_stdin(&*module).assert();
        let output = ran.success().get_output().clone();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    });
    assert_eq!([plain[0].lines().count(), optimised[0].lines().count()], [cases.len(); 2]);
    for ((expected, found), case) in plain[0].lines().zip(optimised[0].lines()).zip(&cases) {
        assert_eq!(expected, found, "{case}");
    }
    let folds = |[_, explanation]: &[String; 2]| explanation.matches("library-call\n").count();
    assert!(folds(&plain) == 0 && folds(&optimised) > cases.len() / 2, "{}", folds(&optimised));
}

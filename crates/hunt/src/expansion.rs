//! One function for each integer operation that the legaliser expands, in a form that Alive2 can judge.
//!
//! Each takes and gives words, so the legaliser's listing of it is LLVM IR, once [`MEANINGS`] defines its own intrinsics.

use std::ops::RangeFrom;

/// Each as its lanes and their width.
const TYPES: [(u32, u32); 14] = [
    (1, 1),
    (1, 7),
    (1, 8),
    (1, 24),
    (1, 33),
    (1, 64),
    (1, 65),
    (1, 128),
    (16, 8),
    (8, 16),
    (4, 32),
    (2, 64),
    (2, 8),
    (3, 7),
];

/// Each gives a `T` from `%x`, `%y` and `%z`. `B` is the type of a comparison, and `%t` what the line before has given.
const OPERATIONS: &[(&str, &str)] = &[
    ("add sub mul and or xor shl lshr ashr udiv sdiv urem srem", "OP T %x, %y"),
    ("eq ne ult ule ugt uge slt sle sgt sge", "icmp OP T %x, %y\nselect B %t, T %z, T %x"),
    ("umin umax smin smax", "call T @llvm.OP(T %x, T %y)"),
    ("uadd sadd usub ssub ushl sshl", "call T @llvm.OP.sat(T %x, T %y)"),
    ("ctpop bitreverse", "call T @llvm.OP(T %x)"),
    ("abs ctlz cttz", "call T @llvm.OP(T %x, i1 false)"),
    ("fshl fshr", "call T @llvm.OP(T %x, T %y, T %z)"),
    ("uadd sadd usub ssub umul smul", "call {T, B} @llvm.OP.with.overflow(T %x, T %y)\nextractvalue {T, B} %t, 0"),
    (
        "uadd sadd usub ssub umul smul",
        "call {T, B} @llvm.OP.with.overflow(T %x, T %y)\nextractvalue {T, B} %t, 1\nselect B %t, T %z, T %x",
    ),
];

/// The legaliser's own intrinsics, each of which gives the two words of a 128-bit `%r`.
const MEANINGS: [(&str, &str); 4] = [
    ("umul", "%x = zext i64 %a to i128\n%y = zext i64 %b to i128\n%r = mul i128 %x, %y"),
    ("smul", "%x = sext i64 %a to i128\n%y = sext i64 %b to i128\n%r = mul i128 %x, %y"),
    ("add", "%r = add i128 %x.128, %y.128"),
    ("sub", "%r = sub i128 %x.128, %y.128"),
];

/// A module with a function for each operation, type and word of the result.
pub fn module() -> String {
    let mut text = String::new();
    for (index, (names, lines)) in OPERATIONS.iter().enumerate() {
        for (name, (lanes, width)) in names.split(' ').flat_map(|name| TYPES.map(|ty| (name, ty))) {
            let lift = |bits| if lanes == 1 { format!("i{bits}") } else { format!("<{lanes} x i{bits}>") };
            let (ty, bits) = (lift(width), lanes * width);
            let body = lines.replace("OP", name).replace('T', &ty).replace('B', &lift(1));
            for shift in (0..bits).step_by(64) {
                text += &function(&format!("{name}.{index}.{lanes}xi{width}.{shift}"), &body, (&ty, bits), shift);
            }
        }
    }
    text
}

fn function(name: &str, lines: &str, (ty, bits): (&str, u32), shift: u32) -> String {
    let params = ["a", "b", "c", "d", "e", "f"].map(|word| format!("i64 noundef %{word}")).join(", ");
    let (narrow, widen) = if bits == 128 { ("bitcast", "bitcast") } else { ("trunc", "sext") };
    let mut text = format!("define i64 @{name}({params}) {{\n");
    for (value, low, high) in [("x", "a", "b"), ("y", "c", "d"), ("z", "e", "f")] {
        text += &joined(value, low, high);
        text += &format!("%{value}.bits = {narrow} i128 %{value}.128 to i{bits}\n");
        text += &format!("%{value} = bitcast i{bits} %{value}.bits to {ty}\n");
    }
    let mut last = String::new();
    for (index, line) in lines.lines().enumerate() {
        text += &format!("%t{index} = {}\n", line.replace("%t", &last));
        last = format!("%t{index}");
    }
    text += &format!("%bits = bitcast {ty} {last} to i{bits}\n%wide = {widen} i{bits} %bits to i128\n");
    text + &format!("%moved = lshr i128 %wide, {shift}\n%word = trunc i128 %moved to i64\nret i64 %word\n}}\n")
}

/// Makes `%VALUE.128` of two words.
fn joined(value: &str, low: &str, high: &str) -> String {
    format!(
        "%{value}.low = zext i64 %{low} to i128\n%{value}.high = zext i64 %{high} to i128\n\
         %{value}.top = shl i128 %{value}.high, 64\n%{value}.128 = or i128 %{value}.low, %{value}.top\n"
    )
}

/// What `--print-after legalize` has listed, as a module in which the inliner leaves nothing of coldcast's own, and how
/// many functions are left out because they call the runtime or another of its intrinsics.
pub fn as_module(listing: &str) -> (String, usize) {
    let (mut text, mut left_out) = (String::new(), 0);
    for function in listing.split("; after legalize\n") {
        let is_opaque =
            |line: &str| line.contains("@__") || line.contains("@llvm.coldcast.") && !line.contains(".wide.");
        if function.lines().any(is_opaque) {
            left_out += 1;
            continue;
        }
        let mut params = 0..;
        text.extend(function.lines().map(|line| respelled(line, &mut params) + "\n"));
    }
    for (name, lines) in MEANINGS {
        let (params, inputs) = match lines.contains(".128") {
            true => ("i64 %a, i64 %b, i64 %c, i64 %d", joined("x", "a", "b") + &joined("y", "c", "d")),
            false => ("i64 %a, i64 %b", String::new()),
        };
        text += &format!(
            "define internal {{i64, i64}} @coldcast.{name}.wide.i64({params}) alwaysinline {{\n{inputs}{lines}\n\
             %low = trunc i128 %r to i64\n%top = lshr i128 %r, 64\n%high = trunc i128 %top to i64\n\
             %half = insertvalue {{i64, i64}} poison, i64 %low, 0\n%both = insertvalue {{i64, i64}} %half, i64 %high, 1\n\
             ret {{i64, i64}} %both\n}}\n"
        );
    }
    (text, left_out)
}

/// A line of a listing, in LLVM's words.
fn respelled(line: &str, params: &mut RangeFrom<usize>) -> String {
    match Vec::from_iter(line.split_whitespace())[..] {
        // The words of the parameters are named again, in their order.
        [name, "=", "param"] => format!("{name} = bitcast i64 %{} to i64", params.next().unwrap_or_default()),
        // Vectors are compared into a mask of their own type.
        [name, "=", "icmp", predicate, lanes, "x", element, ref operands @ ..] => {
            let (ty, test) = (format!("{lanes} x {element}"), name.replace('%', "%test"));
            format!("{test} = icmp {predicate} {ty} {}\n{name} = sext {lanes} x i1> {test} to {ty}", operands.join(" "))
        }
        // They are shifted by one number.
        [name, "=", op @ ("shl" | "lshr" | "ashr"), lanes, "x", element, shifted, amount]
            if !amount.starts_with('%') =>
        {
            format!("{name} = {op} {lanes} x {element} {shifted} splat ({} {amount})", element.trim_end_matches('>'))
        }
        [name, "=", "select", lanes, "x", element, mask, ref arms @ ..] => {
            let test = name.replace('%', "%test");
            let compare = format!("{test} = icmp ne {lanes} x {element} {mask} zeroinitializer");
            format!("{compare}\n{name} = select {lanes} x i1> {test}, {}", arms.join(" "))
        }
        // Lanes that nothing has filled hold any bits, which do not spread as poison would.
        _ => line.replace("> poison", "> undef").replace("@llvm.coldcast.", "@coldcast."),
    }
}

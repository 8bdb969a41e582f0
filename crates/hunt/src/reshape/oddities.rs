//! Writes some functions in ways that are valid, and that front ends seldom choose: with slots that come late in the entry
//! block, where a pass may split it before them, and with calls that are `notail`.

use super::{dice_for, first_name, items};

pub fn add_oddities(module: &str) -> String {
    let reshape = |item: &str| {
        let (mut dice, mut lines) = (dice_for(first_name(item)), Vec::from_iter(item.lines().map(str::to_owned)));
        if item.starts_with("define ") && dice.u8(..3) == 0 {
            sink_slots(&mut lines);
        }
        if item.starts_with("define ") && dice.u8(..5) == 0 {
            for line in lines.iter_mut().filter(|line| !line.contains("tail call ")) {
                *line = line.replacen(" call ", " notail call ", 1);
            }
        }
        lines.join("\n") + "\n"
    };
    items(module).map(reshape).collect()
}

/// Moves each slot at the top of a function down to its first use, or to the end of the entry block.
fn sink_slots(lines: &mut [String]) {
    // The header and the entry's label come first.
    let count = lines[2..].iter().take_while(|line| line.contains(" = alloca ")).count();
    for index in (2..2 + count).rev() {
        let name = lines[index].split_whitespace().next().unwrap_or_default();
        let is_needed_by = |line: &String| {
            let mut words = line.split([' ', ',', '(', ')']);
            words.any(|word| [name, "br", "switch", "invoke", "ret", "unreachable"].contains(&word))
        };
        let passed = lines[index + 1..].iter().take_while(|line| !is_needed_by(line)).count();
        lines[index..=index + passed].rotate_left(1);
    }
}

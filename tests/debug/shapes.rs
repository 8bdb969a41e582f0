// For tests/debug.rs, which breaks on the lines that are marked.

#![no_main]

enum Shape {
    Circle { radius: u32 },
    Pair(i8, bool),
}

struct Scene<'a> {
    title: &'a str,
    shapes: [Shape; 2],
    focus: Option<&'a u64>,
}

fn area(shape: &Shape, scale: u32) -> u32 {
    let base = match *shape {
        Shape::Circle { radius } => radius,
        Shape::Pair(side, twice) => (side as u32) << u32::from(twice),
    };
    base * scale // area
}

#[unsafe(no_mangle)]
extern "C" fn main() {
    let scene = Scene { title: "two", shapes: [Shape::Circle { radius: 3 }, Shape::Pair(-4, true)], focus: None };
    let total = area(&scene.shapes[0], 5); // call
    assert!(total == 0 || scene.focus.is_some(), "{} is {total}", scene.title); // panic
}

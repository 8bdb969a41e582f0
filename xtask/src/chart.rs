//! The chart of compile time against run time, as SVG.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::table::geometric_mean;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 330.0;

/// Compile time and run time, by compiler and by program.
#[derive(Default)]
pub struct Chart(BTreeMap<&'static str, BTreeMap<String, [Duration; 2]>>);

impl Chart {
    /// The compiler that both axes are relative to.
    pub const REFERENCE: &str = "LLVM -O2";

    pub fn add(&mut self, compiler: &'static str, program: &str, compile_time: Duration, run_time: Duration) {
        self.0.entry(compiler).or_default().insert(program.to_owned(), [compile_time, run_time]);
    }

    /// Only the programs that every compiler accepts count, so that the points can be compared.
    pub fn draw(&self) -> Result<String> {
        let reference = self.0.get(Self::REFERENCE).context("the chart needs the part O2")?;
        let is_common = |name: &&str| self.0.values().all(|programs| programs.contains_key(*name));
        let programs: Vec<&str> = reference.keys().map(String::as_str).filter(is_common).collect();
        let points = self.0.iter().map(|(&compiler, own)| {
            let ratio = |name: &str, axis: usize| own[name][axis].div_duration_f64(reference[name][axis]);
            (compiler, [0, 1].map(|axis| geometric_mean(programs.iter().map(|name| ratio(name, axis)))))
        });
        let points: Vec<_> = points.collect();
        let decades = points.iter().map(|(_, [compile, _])| (0.1 - compile.log10()).ceil()).fold(1.0, f64::max);
        let slowest = points.iter().map(|(_, [_, run])| (run + 0.5).ceil()).fold(2.0, f64::max);
        let x = |compile: f64| LEFT + (RIGHT - LEFT - 50.0) * (1.0 + compile.log10() / decades);
        let y = |run: f64| BOTTOM - (BOTTOM - TOP) * run / slowest;

        let mut svg = String::from(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 390' font-family='sans-serif' font-size='13' \
             text-anchor='middle'>\n<rect width='720' height='390' fill='white'/>\n",
        );
        let caption = format!("Lower left is better. Geometric means over {}; one thread.", programs.join(", "));
        let mut labels = vec![
            (380.0, 28.0, caption.replace('&', "&amp;").replace('<', "&lt;")),
            (380.0, 375.0, format!("Compile time, as a share of {}'s", Self::REFERENCE)),
        ];
        for decade in 0..=decades as i32 {
            let at = x(0.1f64.powi(decade));
            writeln!(svg, "<path d='M{at:.0} {TOP}V{BOTTOM}' stroke='#ddd'/>")?;
            labels.push((at, BOTTOM + 18.0, format!("{}%", 100.0 / 10f64.powi(decade))));
        }
        for times in (0..=slowest as u32).step_by((slowest as usize).div_ceil(8)) {
            let at = y(times.into());
            writeln!(svg, "<path d='M{LEFT} {at:.0}H{RIGHT}' stroke='#ddd'/>")?;
            labels.push((LEFT - 18.0, at + 4.0, format!("{times}×")));
        }
        for (x, y, text) in labels {
            writeln!(svg, "<text x='{x:.0}' y='{y:.0}' fill='#444'>{text}</text>")?;
        }
        writeln!(svg, "<text transform='translate(22 190) rotate(-90)' fill='#444'>Run time of the program</text>")?;
        for (compiler, [compile, run]) in points {
            let (x, y) = (x(compile), y(run));
            let colour = if compiler.starts_with("coldcast") { "#0b63c5" } else { "#555" };
            // TPDE stands between the other two baseline compilers, so its label goes the other way.
            let label = if compiler == "TPDE" { y + 22.0 } else { y - 12.0 };
            writeln!(svg, "<circle cx='{x:.0}' cy='{y:.0}' r='6' fill='{colour}'/>")?;
            writeln!(svg, "<text x='{x:.0}' y='{label:.0}' fill='{colour}' font-weight='bold'>{compiler}</text>")?;
        }
        Ok(svg + "</svg>\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_one_compiler_refuses_is_left_out() {
        let (mut chart, seconds) = (Chart::default(), Duration::from_secs);
        chart.add(Chart::REFERENCE, "zlib", seconds(100), seconds(1));
        chart.add(Chart::REFERENCE, "lua", seconds(100), seconds(1));
        chart.add("TPDE", "zlib", seconds(10), seconds(2));
        let svg = chart.draw().unwrap();
        assert!(svg.contains("over zlib;"));
        // A tenth of the time is half way along two decades, and twice the run time two thirds up to three times.
        assert!(svg.contains("<circle cx='355' cy='143'"), "{svg}");
    }
}

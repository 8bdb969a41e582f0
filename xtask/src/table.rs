//! Tables of figures, printed as Markdown.

use std::fmt;

/// Figures by measure and by program.
#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    name: String,
    /// Only ratios have a geometric mean that says something.
    is_ratio: bool,
    cells: Vec<Option<f64>>,
}

impl Table {
    /// Starts the column that later figures go in.
    pub fn column(&mut self, name: &str) {
        self.columns.push(name.to_owned());
    }

    pub fn figure(&mut self, row: &str, value: f64) {
        self.set(row, false, value);
    }

    pub fn ratio(&mut self, row: &str, value: f64) {
        self.set(row, true, value);
    }

    /// Prints the table under a heading, unless it is empty.
    pub fn print(&self, heading: &str) {
        if !self.rows.is_empty() {
            println!("### {heading}\n\n{self}");
        }
    }

    fn set(&mut self, name: &str, is_ratio: bool, value: f64) {
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name: name.to_owned(), is_ratio, cells: Vec::new() });
            self.rows.len() - 1
        });
        let cells = &mut self.rows[index].cells;
        cells.resize(self.columns.len() - 1, None);
        cells.push(Some(value));
    }
}

impl Row {
    fn mean(&self) -> Option<f64> {
        self.is_ratio.then(|| geometric_mean(self.cells.iter().flatten().copied()))
    }
}

pub fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = values.map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}

/// About three digits, which is all that a measurement is good for.
fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_means = self.rows.iter().any(|row| row.is_ratio);
        writeln!(out, "| | {} |{}", self.columns.join(" | "), if has_means { " Geometric mean |" } else { "" })?;
        writeln!(out, "|---|{}", "--:|".repeat(self.columns.len() + usize::from(has_means)))?;
        for row in &self.rows {
            write!(out, "| {} |", row.name)?;
            for column in 0..self.columns.len() {
                write!(out, " {} |", row.cells.get(column).copied().flatten().map_or("none".to_owned(), rounded))?;
            }
            if has_means {
                write!(out, " {} |", row.mean().map(rounded).unwrap_or_default())?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_get_a_mean_and_gaps_are_marked() {
        let mut table = Table::default();
        table.column("a");
        table.ratio("times", 2.0);
        table.column("b");
        table.ratio("times", 72.0);
        table.figure("ms", 123.4);
        let expected = "| | a | b | Geometric mean |\n|---|--:|--:|--:|\n\
            | times | 2.00 | 72.0 | 12.0 |\n| ms | none | 123 |  |\n";
        assert_eq!(table.to_string(), expected);
    }
}

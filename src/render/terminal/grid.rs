//! A table that fits the terminal: it narrows its text, then gives up its optional columns.

use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, LineStyle, Table,
    TableStyle, Width,
};
use unicode_width::UnicodeWidthStr;

use super::View;
use super::page::{Tone, wrap};

/// Text is not narrowed further than this while a column can be given up.
const NARROWEST_TEXT: usize = 12;
/// Text that has this much room leaves two spaces between the columns.
const ROOMY_TEXT: usize = 28;
const WIDEST_NAME: usize = 64;
/// Holds the place of a name that has a line of its own. Clean text has no control characters.
const PLACEHOLDER: char = '\x01';

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Number,
    Word,
    /// Wraps.
    Text,
    /// Is shortened or gets a line of its own, unless whole names are asked for.
    Name,
}

pub struct Column {
    title: String,
    kind: Kind,
    /// Columns of the highest rank are given up first, and those of rank 0 never.
    rank: u8,
    cells: Vec<(String, Tone)>,
}

impl Column {
    fn new(kind: Kind, title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            title: title.to_owned(),
            kind,
            rank: 0,
            cells: cells.into_iter().map(|cell| (cell, Tone::Plain)).collect(),
        }
    }

    pub fn numbers(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::new(Kind::Number, title, cells)
    }

    pub fn words(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::new(Kind::Word, title, cells)
    }

    pub fn text(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::new(Kind::Text, title, cells)
    }

    pub fn names(title: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::new(Kind::Name, title, cells)
    }

    /// Left out of a table that is too wide, with all others of its rank, the highest first.
    pub fn optional(mut self, rank: u8) -> Self {
        self.rank = rank;
        self
    }

    pub fn titled(mut self, title: &str) -> Self {
        title.clone_into(&mut self.title);
        self
    }

    pub fn toned(mut self, tones: impl IntoIterator<Item = Tone>) -> Self {
        for (cell, tone) in self.cells.iter_mut().zip(tones) {
            cell.1 = tone;
        }
        self
    }

    /// Of the widest cell; a title may wrap between its words.
    pub fn width(&self) -> usize {
        let cells = self.cells.iter().map(|(text, _)| text.width());
        let title = match self.title.width() {
            short @ ..=10 => short,
            _ => self.title.split(' ').map(str::width).fold(10, usize::max),
        };
        cells.fold(title.min(24), usize::max)
    }

    /// How far it may be narrowed, if at all, without breaking words.
    fn floor(&self, least: usize) -> Option<usize> {
        let words = self.cells.iter().flat_map(|(text, _)| text.split(' '));
        match self.kind {
            Kind::Text => Some(
                words
                    .map(str::width)
                    .fold(least, usize::max)
                    .min(ROOMY_TEXT),
            ),
            Kind::Name => Some(least),
            Kind::Number | Kind::Word => None,
        }
    }

    fn is_cut(&self, view: &View) -> bool {
        self.kind == Kind::Name && !view.shows_whole_names()
    }

    fn overflows(&self, row: usize, width: usize, view: &View) -> bool {
        self.is_cut(view) && width < ROOMY_TEXT && self.cells[row].0.width() > width
    }

    fn clean(&mut self, view: &View) {
        self.title = view.clean(&self.title).into_owned();
        let is_cut = self.is_cut(view);
        for (text, _) in &mut self.cells {
            *text = view.clean(text).into_owned();
            if is_cut {
                *text = view.shorten(text, WIDEST_NAME);
            }
        }
    }

    fn cell(&self, row: usize, width: usize, view: &View) -> Cell {
        let (text, tone) = &self.cells[row];
        let text = if text.width() <= width {
            text.clone()
        } else if self.is_cut(view) {
            view.shorten(text, width)
        } else {
            wrap(text, width).join("\n")
        };
        styled(text, *tone)
    }
}

fn styled(text: String, tone: Tone) -> Cell {
    let cell = Cell::new_owned(text);
    match tone {
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Caution => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed),
    }
}

pub struct Grid(pub Vec<Column>);

impl Grid {
    /// The lines, and the titles of the columns that there was no room for.
    pub fn lines(mut self, view: &View) -> (Vec<String>, Vec<String>) {
        self.0.iter_mut().for_each(|column| column.clean(view));
        let mut left_out = Vec::new();
        let (widths, gap) = self.fit(view.columns_available(), &mut left_out);
        let columns = || self.0.iter().zip(widths.iter().copied());
        let mut table = empty_table(view);
        table.set_header(
            columns().map(|(column, width)| Cell::new_owned(wrap(&column.title, width).join("\n"))),
        );
        let mut long_names = Vec::new();
        for row in 0..self.0.first().map_or(0, |column| column.cells.len()) {
            let mut cells: Vec<Cell> = columns()
                .map(|(column, width)| column.cell(row, width, view))
                .collect();
            // As `df` does, a name that would be cut too short takes a line above its figures.
            if let Some(at) =
                columns().position(|(column, width)| column.overflows(row, width, view))
            {
                long_names.push(&self.0[at].cells[row].0);
                cells[at] = Cell::new(PLACEHOLDER);
                table.add_row(
                    cells
                        .splice(..=at, vec![Cell::new(""); at + 1])
                        .collect::<Vec<_>>(),
                );
            }
            table.add_row(cells);
        }
        for (index, (shown, (column, width))) in table.column_iter_mut().zip(columns()).enumerate()
        {
            let padding = if index == 0 { 0 } else { gap };
            shown.set_padding((padding as u16, 0));
            let width = u16::try_from(width + padding).unwrap_or(u16::MAX);
            shown.set_constraint(ColumnConstraint::Absolute(Width::Fixed(width)));
            if column.kind == Kind::Number {
                shown.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut long_names = long_names.into_iter();
        let with_name = |line: String| match line.split_once(PLACEHOLDER) {
            Some((lead, _)) => {
                let room = view.columns_available().saturating_sub(lead.width());
                lead.to_owned() + &view.shorten(long_names.next().map_or("", |name| name), room)
            }
            None => line,
        };
        (table.lines().map(with_name).collect(), left_out)
    }

    /// Drops the columns that must go; gives the widths of the rest and the gap between them.
    fn fit(&mut self, available: usize, left_out: &mut Vec<String>) -> (Vec<usize>, usize) {
        loop {
            for (gap, least_text) in [(2, ROOMY_TEXT), (1, NARROWEST_TEXT)] {
                if let Ok(widths) = self.narrow(available, gap, |column| column.floor(least_text)) {
                    return (widths, gap);
                }
            }
            let Some(rank @ 1..) = self.0.iter().map(|column| column.rank).max() else {
                let (Ok(widths) | Err(widths)) = self.narrow(available, 1, |_| Some(2));
                return (widths, 1);
            };
            let dropped = self.0.extract_if(.., |column| column.rank == rank);
            left_out.extend(dropped.map(|column| column.title));
        }
    }

    /// Takes from the widest column that is above its floor, until the table fits or none is.
    fn narrow(
        &self,
        available: usize,
        gap: usize,
        floor: impl Fn(&Column) -> Option<usize>,
    ) -> Result<Vec<usize>, Vec<usize>> {
        let mut widths: Vec<usize> = self.0.iter().map(Column::width).collect();
        let floors: Vec<Option<usize>> = self.0.iter().map(floor).collect();
        let total = widths.iter().sum::<usize>() + gap * widths.len().saturating_sub(1);
        for _ in available..total {
            let widest = (0..widths.len())
                .filter(|&index| floors[index].is_some_and(|floor| widths[index] > floor))
                .max_by_key(|&index| widths[index]);
            match widest {
                Some(index) => widths[index] -= 1,
                None => return Err(widths),
            }
        }
        Ok(widths)
    }
}

fn empty_table(view: &View) -> Table {
    let rule = LineStyle::none().fill(if view.unicode { '─' } else { '-' });
    let mut table = Table::new();
    table
        .load_style(TableStyle::new().header_separator(rule))
        .set_content_arrangement(ContentArrangement::Disabled)
        .force_no_tty();
    if view.colour {
        table.enforce_styling().style_text_only();
    }
    table
}

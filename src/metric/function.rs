//! The operators and functions of the formula language.

/// Works on numbers alone. NaN is a missing value, and spreads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Min,
    Max,
    /// A difference of counters, which must not go below zero.
    Diff,
    Floor,
    Ceil,
    Round,
    Abs,
    Sqrt,
}

impl Operation {
    /// An operation of one argument ignores `b`.
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let known = |value: f64| {
            if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                value
            }
        };
        let truth = |holds: bool| known(f64::from(u8::from(holds)));
        let is_true = |value: f64| value.abs() > 0.0;
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide if b == 0.0 => f64::NAN,
            Self::Divide => a / b,
            Self::Less => truth(a < b),
            Self::LessOrEqual => truth(a <= b),
            Self::Greater => truth(a > b),
            Self::GreaterOrEqual => truth(a >= b),
            Self::Equal => truth(a == b),
            Self::NotEqual => truth(a != b),
            Self::And if a == 0.0 || b == 0.0 => 0.0,
            Self::And => truth(true),
            Self::Or if is_true(a) || is_true(b) => 1.0,
            Self::Or => truth(false),
            Self::Min => known(a.min(b)),
            Self::Max => known(a.max(b)),
            Self::Diff => known((a - b).max(0.0)),
            Self::Floor => a.floor(),
            Self::Ceil => a.ceil(),
            Self::Round => a.round(),
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Unary(Operation),
    /// The operation between its arguments, from the left.
    Fold(Operation),
    If,
    /// The sum of the arguments that can be had.
    Total,
    /// The first argument that can be had.
    First,
    /// The operation between the argument's values on each channel.
    OverChannels(Operation),
    ChannelMean,
}

const ANY: usize = usize::MAX;

/// Name, function, and the least and the most arguments.
pub const FUNCTIONS: [(&str, Function, usize, usize); 15] = [
    ("min", Function::Fold(Operation::Min), 2, ANY),
    ("max", Function::Fold(Operation::Max), 2, ANY),
    ("diff", Function::Fold(Operation::Diff), 2, 2),
    ("floor", Function::Unary(Operation::Floor), 1, 1),
    ("ceil", Function::Unary(Operation::Ceil), 1, 1),
    ("round", Function::Unary(Operation::Round), 1, 1),
    ("abs", Function::Unary(Operation::Abs), 1, 1),
    ("sqrt", Function::Unary(Operation::Sqrt), 1, 1),
    ("if", Function::If, 3, 3),
    ("total", Function::Total, 1, ANY),
    ("first", Function::First, 1, ANY),
    ("channel_sum", Function::OverChannels(Operation::Add), 1, 1),
    ("channel_min", Function::OverChannels(Operation::Min), 1, 1),
    ("channel_max", Function::OverChannels(Operation::Max), 1, 1),
    ("channel_mean", Function::ChannelMean, 1, 1),
];

impl Function {
    pub fn runs_over_channels(self) -> bool {
        matches!(self, Self::OverChannels(_) | Self::ChannelMean)
    }
}

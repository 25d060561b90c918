//! Parse errors. Where an option resolves the error, the message names it.

use std::fmt;

use super::limits;

/// A fragment of the input, truncated and quoted for an error message.
#[derive(Clone, Debug)]
pub struct Excerpt(String);

impl<T: AsRef<str> + ?Sized> From<&T> for Excerpt {
    fn from(text: &T) -> Self {
        const MAX_CHARS: usize = 80;
        let text = text.as_ref();
        Self(text.char_indices().nth(MAX_CHARS).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end])))
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "'{}'", self.0.replace('\n', "\\n"))
    }
}

/// The usual cause of an [`Error::Parse`](crate::Error::Parse).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    #[error("contains no data")]
    Empty,
    #[error("this is {description}, which graphlode does not read; {hint}")]
    Unsupported { description: &'static str, hint: &'static str },
    #[error("reading {format} requires the Cargo feature '{feature}', which is disabled in this build")]
    FeatureDisabled { format: &'static str, feature: &'static str },
    #[error("expands to more than {0} bytes, the limit for a compressed file of its size; decompress it first")]
    ExpansionLimit(u64),
    #[error("the line is longer than the limit of {} MiB", limits::MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error("the row has more columns than the limit of {}", limits::MAX_COLUMNS)]
    TooManyColumns,
    #[error("its default values add up to more than {0} bytes, the limit for a file of its size")]
    DefaultValueLimit(u64),
    #[error("{0} is not the name of an encoding; try utf-8, utf-16le or windows-1252")]
    UnknownEncoding(Excerpt),
    #[error("is not valid {0}; set `encoding`")]
    InvalidEncoding(&'static str),
    #[error(
        "is not UTF-8, and its encoding cannot be determined; as {encoding} it has {example}. Set \
         `encoding={encoding}` if that is right, or name another encoding, or save the file as UTF-8"
    )]
    AmbiguousEncoding { encoding: &'static str, example: Excerpt },
    #[error("contains a NUL character, so it is not text; for UTF-16 with no byte-order mark set `encoding=utf-16le`")]
    NulCharacter,
    #[error("the archive contains several data files: {0}; extract the one to import")]
    AmbiguousArchive(String),
    #[error("expected a table, but this is {0}")]
    ExpectedTable(&'static str),

    #[error("a quote opens here and is not closed at the end of its field")]
    UnclosedQuote,
    #[error(
        "{actual} fields where {expected} were expected; quote a name that contains the separator, or set `separator`; for lines of any length set `input_format=baskets` or `input_format=adjacency-list`"
    )]
    FieldCount { actual: usize, expected: usize },
    #[error(
        "cannot determine whether {0} is a header or an edge; set `header` or `no_header`, or `input_format=baskets` for one set of items per line"
    )]
    AmbiguousHeader(Excerpt),
    #[error("{0} may be the numbers of nodes and edges; set `header` to skip it, or `no_header` to read it as an edge")]
    AmbiguousSizeLine(Excerpt),
    #[error(
        "{example} may be a list of nodes; set `list_separator='{separators}'` to split such cells, or \
         `list_separator=''` if each is one name"
    )]
    AmbiguousList { example: Excerpt, separators: &'static str },
    #[error("the lists in this row combine to more edges than the limit of {}", limits::MAX_LIST_PAIRS)]
    TooManyPairs,
    #[error(
        "cannot determine whether {0} is a comment or a row; set `comment='{1}'` to skip it, or `comment=''` to read it"
    )]
    AmbiguousComment(Excerpt, char),
    #[error(
        "the {0} in every row, as in {1}, would become part of the names; remove it, or set `columns=source,target` \
         to keep it"
    )]
    Punctuation(&'static str, Excerpt),
    #[error("cannot identify the source and target columns in {0}; set `columns` or `separator`")]
    MissingEndpoints(Excerpt),
    #[error(
        "there is no header, and column {column} ({example}) may be a weight, a time or a label; set \
         `columns={preceding_roles},weight` or `columns={preceding_roles},time` or `columns={preceding_roles},label` ('skip' ignores a column), \
         or `input_format=matrix`, `input_format=adjacency-list` or `input_format=baskets`"
    )]
    AmbiguousColumn { column: usize, example: Excerpt, preceding_roles: String },
    #[error(
        "there is no header that identifies the source and target in {0}; set `columns=source,label,target` or \
         `columns=source,target,label` or another order, or `input_format=adjacency-list`, or \
         `input_format=baskets` for one set of items per line"
    )]
    AmbiguousColumnOrder(Excerpt),
    #[error(
        "cannot determine which columns are the source and the target: {columns}; set `columns={suggestion}`, or name \
         other columns"
    )]
    AmbiguousEndpoints { columns: String, suggestion: String },
    #[error("there is no column {name}; there are: {available}")]
    ColumnNotFound { name: Excerpt, available: String },
    #[error("`columns` lists {role_count} columns, but there are only {actual}")]
    TooManyRoles { role_count: usize, actual: usize },
    #[error("the edge has no {0}")]
    MissingEndpoint(&'static str),
    #[error(
        "the edge has no {0}; set `blank_cells=missing` to skip such edges, or `blank_cells=repeat` if an empty cell \
         repeats the one above"
    )]
    BlankEndpoint(&'static str),
    #[error("the key {0} has lost digits, as in a spreadsheet that shows it as a number; export the column as text")]
    RoundedKey(Excerpt),
    #[error(
        "{0} may have a decimal or a thousands separator; set `decimal_separator=point` or `decimal_separator=comma`"
    )]
    AmbiguousNumber(Excerpt),
    #[error("the weight {value} is not a number; correct it, or set `columns=property={column}` to keep it as text")]
    InvalidWeight { value: Excerpt, column: usize },
    #[error("{0} is not a direction; expected directed or undirected")]
    InvalidDirection(Excerpt),
    #[error(
        "{example} occurs in both {source_column} and {target_column}; set `source_type={source_type}` \
         `target_type={target_type}` if they are different nodes, or `same_nodes` if they are one node"
    )]
    EndpointOverlap {
        example: Excerpt,
        source_column: Excerpt,
        target_column: Excerpt,
        source_type: String,
        target_type: String,
    },

    #[error("{0} is not a time; use numbers or dates such as 2024-01-31 14:30, or skip the column with `columns`")]
    InvalidTime(Excerpt),
    #[error("{0} is a date among numbers, or a number among dates")]
    MixedTimeTypes(Excerpt),
    #[error("{0} could have its day or its month first; set `dates=day-first` or `dates=month-first`")]
    AmbiguousDateOrder(Excerpt),
    #[error("{0} has a year of two digits; if that comes last, set `dates=day-first` or `dates=month-first`")]
    TwoDigitYear(Excerpt),
    #[error("{0} has its day and month in the other order than earlier dates, or than `dates` specifies")]
    MixedDateOrder(Excerpt),
    #[error("the edge ends before it starts; if a column is not its end time, set `columns=property=COLUMN`")]
    EndBeforeStart,
    #[error("the edge has an end time but no time")]
    EndWithoutStart,

    #[error("a time exceeds 64 bits in its unit; check `time_unit`")]
    TimeOutOfRange,

    #[error("no value of column {key} is a node of the edges{hint}")]
    UnmatchedNodeTable { key: Excerpt, hint: String },
    #[error("the row has no node name")]
    MissingNode,
    #[error("a node table of more than two columns needs a header that names them")]
    MissingNodeHeader,
    #[error("node {node} is given two labels, {first} and {second}")]
    ConflictingLabels { node: Excerpt, first: Excerpt, second: Excerpt },
    #[error("expected the three columns node, other and penalty")]
    MissingSimilarityColumns,
    #[error("column {0} is a similarity, but a penalty is 0 for identical nodes; convert it and name it penalty")]
    SimilarityInsteadOfPenalty(Excerpt),
    #[error("the penalty {0} is not a number")]
    InvalidPenalty(Excerpt),
    #[error("the penalty {0} is negative")]
    NegativePenalty(Excerpt),

    #[error("expected {description}, found {actual}")]
    Expected { description: &'static str, actual: Excerpt },
    #[error("the {element} has no {part}")]
    MissingPart { element: &'static str, part: &'static str },
    #[error("{0} is declared twice")]
    DuplicateDeclaration(Excerpt),
    #[error("node {0} has not been declared")]
    UndeclaredNode(Excerpt),
    #[error("there is no node {number}: they are numbered from 1 to {count}")]
    NodeOutOfRange { number: usize, count: usize },
    #[error("it declares {count} nodes, and the limit for a file of its size is {limit}")]
    TooManyNodes { count: usize, limit: usize },
    #[error("the matrix has {actual} entries, but its size line declares {expected}")]
    EntryCount { actual: usize, expected: usize },
    #[error("the matrix has {rows} rows and {columns} columns; one that is not square needs names for its rows")]
    NotSquare { rows: usize, columns: usize },
    #[error("this looks like a matrix with the names of its rows in column {0}; move them first, or set `columns`")]
    RowNamesNotFirst(usize),
    #[error("nested deeper than the limit of {} levels", limits::MAX_NESTING_DEPTH)]
    NestingLimit,
    #[error("its subgraphs or HTML labels are nested too deeply to be parsed")]
    DotNestingLimit,
    #[error("the file ends too early")]
    UnexpectedEof,
    #[error("the file is corrupt, or contains an unsupported value type")]
    Corrupt,
    #[error("there is no sheet {name}; there are: {available}")]
    SheetNotFound { name: Excerpt, available: String },
    #[error("the cell in column {0} lies outside the table")]
    CellOutOfRange(u32),
}

impl ParseError {
    pub(super) fn unexpected(description: &'static str, actual: &str) -> Self {
        Self::Expected { description, actual: actual.into() }
    }
}

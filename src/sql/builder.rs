//! Constructors for sqlparser's syntax tree. They emit standard SQL that both SQLite and Trino accept, except for
//! [`call_table_function`] and [`Select::with_materialized_cte`], which are specific to SQLite.

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{self, BinaryOperator, Ident, ObjectName, SetExpr, TableFactor};
pub(crate) use sqlparser::ast::{Expr, Query};

pub(crate) fn identifier(name: &str) -> Expr {
    Expr::Identifier(Ident::new(name))
}

/// Quotes a user's name for SQL text.
pub(crate) fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn column(table: &str, name: &str) -> Expr {
    Expr::CompoundIdentifier(vec![Ident::new(table), Ident::new(name)])
}

pub(crate) fn integer_literal(value: impl itoa::Integer) -> Expr {
    Expr::value(ast::Value::Number(itoa::Buffer::new().format(value).to_owned(), false))
}

pub(crate) fn string_literal(value: &str) -> Expr {
    // sqlparser does not escape adjacent quotes or a quote after a backslash, so escape every quote in `value` here.
    Expr::value(ast::Value::SingleQuotedString(value.replace('\'', "''")))
}

/// Parses a fixed expression. Only numbers may be inserted into `text`.
pub(crate) fn parse_expression(text: &str) -> Expr {
    let parser = sqlparser::parser::Parser::new(&sqlparser::dialect::SQLiteDialect {}).try_with_sql(text);
    parser.and_then(|mut parser| parser.parse_expr()).expect("the expression is valid SQL")
}

pub(crate) fn call_function(function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::Function(build_function(function, None, arguments))
}

fn build_function(
    name: &str,
    duplicate_treatment: Option<ast::DuplicateTreatment>,
    arguments: impl IntoIterator<Item = Expr>,
) -> ast::Function {
    let args = arguments.into_iter().map(build_argument).collect();
    ast::Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: ast::FunctionArguments::None,
        args: ast::FunctionArguments::List(ast::FunctionArgumentList { duplicate_treatment, args, clauses: vec![] }),
        within_group: vec![],
        filter: None,
        null_treatment: None,
        over: None,
    }
}

pub(crate) fn count_star() -> Expr {
    call_function("count", [Expr::Wildcard(AttachedToken::empty())])
}

pub(crate) fn count_distinct(value: Expr) -> Expr {
    Expr::Function(build_function("count", Some(ast::DuplicateTreatment::Distinct), [value]))
}

/// Builds `row_number() OVER (PARTITION BY … ORDER BY …)`, in ascending order.
pub(crate) fn row_number(partition_by: Vec<Expr>, order_by: impl IntoIterator<Item = Expr>) -> Expr {
    let window =
        ast::WindowSpec { window_name: None, partition_by, order_by: build_order(order_by), window_frame: None };
    let over = Some(ast::WindowType::WindowSpec(window));
    Expr::Function(ast::Function { over, ..build_function("row_number", None, []) })
}

fn build_order(values: impl IntoIterator<Item = Expr>) -> Vec<ast::OrderByExpr> {
    let build_term = |expr| ast::OrderByExpr { expr, options: ast::OrderByOptions::default(), with_fill: None };
    values.into_iter().map(build_term).collect()
}

pub(crate) fn scalar_subquery(select: Select) -> Expr {
    Expr::Subquery(Box::new(select.into()))
}

fn build_argument(value: Expr) -> ast::FunctionArg {
    ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(value))
}

pub(crate) fn case_when(condition: Expr, then_value: Expr, else_value: Expr) -> Expr {
    Expr::Case {
        case_token: AttachedToken::empty(),
        end_token: AttachedToken::empty(),
        operand: None,
        conditions: vec![ast::CaseWhen { condition, result: then_value }],
        else_result: Some(Box::new(else_value)),
    }
}

/// Builds `+value`, which evaluates to `value` but prevents SQLite from using an index on it.
pub(crate) fn suppress_index(value: Expr) -> Expr {
    Expr::UnaryOp { op: ast::UnaryOperator::Plus, expr: Box::new(value) }
}

/// Builds a row value, or returns the only element of `values` without parentheses.
pub(crate) fn tuple(mut values: Vec<Expr>) -> Expr {
    if values.len() == 1 { values.remove(0) } else { Expr::Tuple(values) }
}

fn conjunction(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(|left, right| build_binary_op(left, BinaryOperator::And, right))
}

pub(crate) fn disjunction(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions
        .into_iter()
        .reduce(|left, right| build_binary_op(left, BinaryOperator::Or, right))
        .map(Operators::parenthesize)
}

fn build_binary_op(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

/// Expression operators. Formatting adds no parentheses: call [`Self::parenthesize`] where precedence requires them.
pub(crate) trait Operators: Sized + Into<Expr> {
    fn equals(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Eq, other)
    }
    fn not_equals(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::NotEq, other)
    }
    fn gt_eq(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::GtEq, other)
    }
    fn less_than(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Lt, other)
    }
    fn plus(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Plus, other)
    }
    fn minus(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Minus, other)
    }
    fn multiply(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Multiply, other)
    }
    fn divide(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Divide, other)
    }
    fn modulo(self, other: Expr) -> Expr {
        build_binary_op(self.into(), BinaryOperator::Modulo, other)
    }
    fn parenthesize(self) -> Expr {
        Expr::Nested(Box::new(self.into()))
    }
    #[expect(clippy::wrong_self_convention, reason = "named after the SQL operator IS NULL")]
    fn is_null(self) -> Expr {
        Expr::IsNull(Box::new(self.into()))
    }
    fn in_subquery(self, select: Select) -> Expr {
        Expr::In {
            expr: Box::new(self.into()),
            target: ast::InTarget::Subquery(Box::new(select.into())),
            negated: false,
            global: false,
        }
    }
    fn negate(self) -> Expr {
        Expr::UnaryOp { op: ast::UnaryOperator::Not, expr: Box::new(self.into()) }
    }
    fn in_list(self, list: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::In {
            expr: Box::new(self.into()),
            target: ast::InTarget::List(list.into_iter().collect()),
            negated: false,
            global: false,
        }
    }
}

impl Operators for Expr {}

fn build_alias(name: &str) -> ast::TableAlias {
    ast::TableAlias { explicit: false, name: Ident::new(name), columns: vec![], at: None }
}

fn build_table_factor(name: &str, alias_name: Option<&str>, args: Option<ast::TableFunctionArgs>) -> TableFactor {
    TableFactor::Table {
        name: ObjectName::from(vec![Ident::new(name)]),
        alias: alias_name.map(build_alias),
        args,
        with_hints: vec![],
        version: None,
        with_ordinality: false,
        partitions: vec![],
        json_path: None,
        sample: None,
        index_directives: vec![],
        inheritance: None,
    }
}

pub(crate) fn table(name: &str) -> TableFactor {
    build_table_factor(name, None, None)
}

pub(crate) fn aliased_table(name: &str, alias_name: &str) -> TableFactor {
    build_table_factor(name, Some(alias_name), None)
}

/// Builds a call of the table-valued `function` with the argument `value`.
pub(crate) fn call_table_function(function: &str, value: Expr) -> TableFactor {
    build_table_factor(
        function,
        None,
        Some(ast::TableFunctionArgs { args: vec![build_argument(value)], settings: None }),
    )
}

pub(crate) fn subquery(query: impl Into<Query>, alias_name: &str) -> TableFactor {
    TableFactor::Derived {
        lateral: false,
        subquery: Box::new(query.into()),
        alias: Some(build_alias(alias_name)),
        sample: None,
    }
}

/// A builder for a SELECT statement.
#[derive(Clone, Debug)]
pub(crate) struct Select {
    ctes: Vec<ast::Cte>,
    select: Box<ast::Select>,
    /// The right-hand operands of UNION, in order.
    unions: Vec<(ast::SetQuantifier, Box<ast::Select>)>,
}

impl Select {
    pub(crate) fn from_table(relation: TableFactor) -> Self {
        let mut select = Self::without_from();
        select.select.from.push(ast::TableWithJoins { relation, joins: vec![] });
        select
    }

    /// A SELECT without a FROM clause, which has one row.
    pub(crate) fn without_from() -> Self {
        let select = ast::Select {
            select_token: AttachedToken::empty(),
            optimizer_hints: vec![],
            distinct: None,
            select_modifiers: None,
            top: None,
            top_before_distinct: false,
            projection: vec![],
            exclude: None,
            into: None,
            from: vec![],
            lateral_views: vec![],
            prewhere: None,
            selection: None,
            connect_by: vec![],
            group_by: ast::GroupByExpr::Expressions(vec![], vec![]),
            cluster_by: vec![],
            distribute_by: vec![],
            sort_by: vec![],
            having: None,
            named_window: vec![],
            qualify: None,
            window_before_qualify: false,
            value_table_mode: None,
            flavor: ast::SelectFlavor::Standard,
        };
        Self { ctes: vec![], select: Box::new(select), unions: vec![] }
    }

    /// Adds an inner join, or a cross join if `on` is empty.
    pub(crate) fn join(mut self, relation: TableFactor, on: impl IntoIterator<Item = Expr>) -> Self {
        let join_operator = match conjunction(on) {
            Some(condition) => ast::JoinOperator::Join(ast::JoinConstraint::On(condition)),
            None => ast::JoinOperator::CrossJoin(ast::JoinConstraint::None),
        };
        self.select.from[0].joins.push(ast::Join { relation, global: false, join_operator });
        self
    }

    /// Adds a left outer join. `on` must not be empty.
    pub(crate) fn left_join(mut self, relation: TableFactor, on: impl IntoIterator<Item = Expr>) -> Self {
        let condition = ast::JoinConstraint::On(conjunction(on).expect("a left join has a condition"));
        self.select.from[0].joins.push(ast::Join {
            relation,
            global: false,
            join_operator: ast::JoinOperator::Left(condition),
        });
        self
    }

    /// Writes each inner join as `CROSS JOIN … ON`, which SQLite never reorders.
    pub(super) fn fix_join_order(mut self) -> Self {
        for join in &mut self.select.from[0].joins {
            if let ast::JoinOperator::Join(constraint) = &mut join.join_operator {
                join.join_operator =
                    ast::JoinOperator::CrossJoin(std::mem::replace(constraint, ast::JoinConstraint::None));
            }
        }
        self
    }

    pub(crate) fn columns(mut self, values: impl IntoIterator<Item = Expr>) -> Self {
        self.select.projection.extend(values.into_iter().map(ast::SelectItem::UnnamedExpr));
        self
    }

    pub(crate) fn columns_as(mut self, values: impl IntoIterator<Item = (Expr, impl AsRef<str>)>) -> Self {
        self.select.projection.extend(values.into_iter().map(|(expr, name)| {
            let column_name = match &expr {
                Expr::Identifier(identifier) => Some(identifier),
                Expr::CompoundIdentifier(parts) => parts.last(),
                _ => None,
            };
            if column_name.is_some_and(|identifier| identifier.value == name.as_ref()) {
                ast::SelectItem::UnnamedExpr(expr)
            } else {
                ast::SelectItem::ExprWithAlias { expr, alias: Ident::new(name.as_ref()) }
            }
        }));
        self
    }

    pub(crate) fn distinct(mut self) -> Self {
        self.select.distinct = Some(ast::Distinct::Distinct);
        self
    }

    pub(crate) fn filter(mut self, conditions: impl IntoIterator<Item = Expr>) -> Self {
        self.select.selection = conjunction(self.select.selection.take().into_iter().chain(conditions));
        self
    }

    pub(crate) fn group_by(mut self, keys: impl IntoIterator<Item = Expr>) -> Self {
        self.select.group_by = ast::GroupByExpr::Expressions(keys.into_iter().collect(), vec![]);
        self
    }

    pub(crate) fn having(mut self, condition: Expr) -> Self {
        self.select.having = Some(condition);
        self
    }

    pub(crate) fn with_materialized_cte(mut self, name: &str, query: Self) -> Self {
        let materialized = Some(ast::CteAsMaterialized::Materialized);
        let (query, closing_paren_token) = (Box::new(query.into()), AttachedToken::empty());
        self.ctes.push(ast::Cte { alias: build_alias(name), query, from: None, materialized, closing_paren_token });
        self
    }

    pub(crate) fn union(self, other: Self) -> Self {
        self.add_union(ast::SetQuantifier::None, other)
    }

    pub(crate) fn union_all(self, other: Self) -> Self {
        self.add_union(ast::SetQuantifier::All, other)
    }

    fn add_union(mut self, quantifier: ast::SetQuantifier, other: Self) -> Self {
        assert!(other.ctes.is_empty() && other.unions.is_empty(), "a UNION operand must have no CTE or UNION");
        self.unions.push((quantifier, other.select));
        self
    }

    /// `None` if the statement has a WITH clause or a UNION.
    pub(super) fn get_simple_body(&self) -> Option<&ast::Select> {
        (self.ctes.is_empty() && self.unions.is_empty()).then_some(&self.select)
    }

    pub(crate) fn into_sql(self) -> String {
        Query::from(self).to_string()
    }
}

impl From<Select> for Query {
    fn from(Select { ctes, select, unions }: Select) -> Self {
        let body = unions.into_iter().fold(SetExpr::Select(select), |left, (set_quantifier, right)| {
            let op = ast::SetOperator::Union;
            SetExpr::SetOperation { left: Box::new(left), op, set_quantifier, right: Box::new(SetExpr::Select(right)) }
        });
        let with = ast::With { with_token: AttachedToken::empty(), recursive: false, cte_tables: ctes };
        Self {
            with: (!with.cte_tables.is_empty()).then_some(with),
            body: Box::new(body),
            order_by: None,
            limit_clause: None,
            fetch: None,
            locks: vec![],
            for_clause: None,
            settings: None,
            format_clause: None,
            pipe_operators: vec![],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn string_literals_round_trip_through_sqlite() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        for value in ["", "'", "''", "a'''b", "\\", "\\'", "\\''", "x\\' OR 1 --", "\"", "a\nb"] {
            let actual: String =
                connection.query_one(&format!("SELECT {}", string_literal(value)), [], |row| row.get(0)).unwrap();
            assert_eq!(actual, value);
        }
    }
}

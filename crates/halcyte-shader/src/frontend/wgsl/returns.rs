//! Gives each function one `return`, at its end, so that it can be inlined with its control flow still structured.
//!
//! The body goes into a `switch` of one case. A `return` stores its value, sets a flag, and breaks out of each level.

use naga::{
    Block, Expression, Function, Handle, Literal, LocalVariable, Module, Scalar, ShaderStage, Span, Statement,
    SwitchCase, SwitchValue, Type, TypeInner,
};

const NOWHERE: Span = Span::UNDEFINED;

pub(super) fn merge(module: &mut Module) {
    let bool = module.types.insert(Type { name: None, inner: TypeInner::Scalar(Scalar::BOOL) }, NOWHERE);
    // naga calls the entry points of these stages from functions of its own.
    let called =
        module.entry_points.iter_mut().filter(|entry| matches!(entry.stage, ShaderStage::Task | ShaderStage::Mesh));
    for function in
        module.functions.iter_mut().map(|(_, function)| function).chain(called.map(|entry| &mut entry.function))
    {
        let is_early = |(index, statement): (usize, &Statement)| {
            returns(statement) && (index + 1 < function.body.len() || !matches!(statement, Statement::Return { .. }))
        };
        if function.body.iter().enumerate().any(is_early) {
            Merger::run(function, bool);
        }
    }
}

fn returns(statement: &Statement) -> bool {
    match statement {
        Statement::Return { .. } => true,
        Statement::Block(body) | Statement::Loop { body, .. } => body.iter().any(returns),
        Statement::If { accept, reject, .. } => accept.iter().chain(reject.iter()).any(returns),
        Statement::Switch { cases, .. } => cases.iter().flat_map(|case| case.body.iter()).any(returns),
        _ => false,
    }
}

struct Merger<'a> {
    function: &'a mut Function,
    /// Pointers to the flag, and to the result.
    done: Handle<Expression>,
    result: Option<Handle<Expression>>,
    yes: Handle<Expression>,
}

impl Merger<'_> {
    fn run(function: &mut Function, bool: Handle<Type>) {
        let [yes, selector] = [Literal::Bool(true), Literal::U32(0)]
            .map(|literal| function.expressions.append(Expression::Literal(literal), NOWHERE));
        let mut local = |ty| {
            let variable = function.local_variables.append(LocalVariable { name: None, ty, init: None }, NOWHERE);
            function.expressions.append(Expression::LocalVariable(variable), NOWHERE)
        };
        let (done, result) = (local(bool), function.result.as_ref().map(|result| local(result.ty)));
        let (mut body, mut merger) = (std::mem::take(&mut function.body), Merger { function, done, result, yes });
        merger.block(&mut body);
        let cases = vec![SwitchCase { value: SwitchValue::Default, body, fall_through: false }];
        let mut outer = Block::from_vec(vec![Statement::Switch { selector, cases }]);
        let value = result.map(|result| merger.load(&mut outer, result));
        outer.push(Statement::Return { value }, NOWHERE);
        function.body = outer;
    }

    fn load(&mut self, block: &mut Block, pointer: Handle<Expression>) -> Handle<Expression> {
        let value = self.function.expressions.append(Expression::Load { pointer }, NOWHERE);
        block.push(Statement::Emit(self.function.expressions.range_from(value.index())), NOWHERE);
        value
    }

    fn block(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            let catches_break =
                matches!(statement, Statement::Loop { .. } | Statement::Switch { .. }) && returns(&statement);
            match &mut statement {
                Statement::Return { value } => {
                    let stores = self.result.zip(*value).into_iter().chain([(self.done, self.yes)]);
                    stores.for_each(|(pointer, value)| block.push(Statement::Store { pointer, value }, span));
                    return block.push(Statement::Break, span);
                }
                Statement::Block(body) | Statement::Loop { body, .. } => self.block(body),
                Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(|arm| self.block(arm)),
                Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| self.block(&mut case.body)),
                _ => {}
            }
            block.push(statement, span);
            if catches_break {
                let condition = self.load(block, self.done);
                block.push(
                    Statement::If { condition, accept: Block::from_vec(vec![Statement::Break]), reject: Block::new() },
                    span,
                );
            }
        }
    }
}

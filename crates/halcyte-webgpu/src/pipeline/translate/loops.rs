//! Proves that loops end. Drivers may assume that all do, so naga gives each a 64-bit counter, which can cost a tight
//! loop a third of its time. A shader whose loops all count towards a bound needs none.

use naga::{BinaryOperator as Op, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Statement};

/// Whether some loop is not known to end.
pub fn may_run_forever(module: &Module) -> bool {
    let entries = module.entry_points.iter().map(|entry| &entry.function);
    module.functions.iter().map(|(_, function)| function).chain(entries).any(|function| {
        any(&function.body, &|statement| match statement {
            Statement::Loop { body, continuing, .. } => counter(function, body, continuing).is_none(),
            _ => false,
        })
    })
}

/// Whether a statement of the block, or one inside it, passes the test.
fn any(block: &Block, test: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| {
        test(statement)
            || match statement {
                Statement::Block(inner) => any(inner, test),
                Statement::If { accept, reject, .. } => any(accept, test) || any(reject, test),
                Statement::Loop { body, continuing, .. } => any(body, test) || any(continuing, test),
                Statement::Switch { cases, .. } => cases.iter().any(|case| any(&case.body, test)),
                _ => false,
            }
    })
}

/// The statements that only evaluate expressions at the start of a block, and the rest.
fn split(block: &Block) -> (&[Statement], &[Statement]) {
    block.split_at(block.iter().take_while(|statement| matches!(statement, Statement::Emit(_))).count())
}

/// The variable of `for (; i < bound; i++)` or `for (; i > bound; i--)`, if nothing else in the loop can write it. Whatever
/// the bound does, the test fails before the variable would wrap.
fn counter(function: &Function, body: &Block, continuing: &Block) -> Option<Handle<LocalVariable>> {
    let expressions = &function.expressions;
    let variable =
        |pointer| if let Expression::LocalVariable(local) = expressions[pointer] { Some(local) } else { None };
    // A load that is evaluated anywhere else would give an older value.
    let loaded = |value, emits: &[Statement]| {
        let here =
            emits.iter().any(|emit| matches!(emit, Statement::Emit(range) if range.clone().any(|one| one == value)));
        if let (Expression::Load { pointer }, true) = (&expressions[value], here) { variable(*pointer) } else { None }
    };
    let ((tests, [Statement::If { condition, accept, reject }, ..]), (steps, [Statement::Store { pointer, value }])) =
        (split(body), split(continuing))
    else {
        return None;
    };
    let (
        &Expression::Binary { op: compare, left: tested, .. },
        &Expression::Binary { op: step, left: stepped, right: by },
    ) = (&expressions[*condition], &expressions[*value])
    else {
        return None;
    };
    let local = variable(*pointer)?;
    let counts = matches!((&accept[..], &reject[..]), ([], [Statement::Break]))
        && matches!((compare, step), (Op::Less, Op::Add) | (Op::Greater, Op::Subtract))
        && matches!(expressions[by], Expression::Literal(Literal::U32(1) | Literal::I32(1)))
        && [loaded(tested, tests), loaded(stepped, steps)] == [Some(local); 2];
    let writes = |statement: &Statement| match statement {
        Statement::Store { pointer, .. } => variable(*pointer) == Some(local),
        Statement::Call { arguments, .. } => arguments.iter().any(|argument| variable(*argument) == Some(local)),
        _ => false,
    };
    (counts && !any(body, &writes)).then_some(local)
}

#[cfg(test)]
mod tests {
    fn ends(code: &str) -> bool {
        let source =
            format!("fn reset(i: ptr<function, u32>) {{ *i = 0; }} fn run(n: u32) {{ var i = 0u; var j = 9; {code} }}");
        !super::may_run_forever(&naga::front::wgsl::parse_str(&source).unwrap())
    }

    #[test]
    fn a_loop_that_counts_towards_a_bound_ends() {
        for code in
            ["", "for (; i < n; i++) { continue; }", "for (; j > 0; j -= 1) { for (i = 0; i < n * 2; i = i + 1) {} }"]
        {
            assert!(ends(code), "{code}");
        }
    }

    #[test]
    fn a_loop_that_could_miss_its_bound_is_not_trusted() {
        for code in [
            "loop {}",
            "for (; i <= n; i++) {}",
            "for (; i < n; i += 2) {}",
            "for (; i < n; i--) {}",
            "for (; i < n; j++) {}",
            "for (var x = 0.0; x < 1e9; x += 1) {}",
            "for (; i < n; i++) { switch j { default { if n > 3 { i = 0; } } } }",
            "for (; i < n; i++) { reset(&i); }",
            "for (; i < n; i++) { let p = &i; *p = 0; }",
            "for (; i < n; i++) { while j > 0 {} }",
            "let old = i; for (; old < n; i++) {}",
            "let old = i; for (; i < n; i = old + 1) {}",
            "let stay = i < n; for (; stay; i++) {}",
        ] {
            assert!(!ends(code), "{code}");
        }
    }
}

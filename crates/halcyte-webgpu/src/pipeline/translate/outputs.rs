//! Makes an entry point give just the outputs that the rest of its pipeline reads, as it reads them.

use naga::{Arena, Binding, Block, BuiltIn, Expression, Handle, Span, Statement, StructMember, Type, TypeInner};

use super::Fit;
use crate::pipeline::stage::Stage;

/// Which of a stage's outputs are read.
pub enum Outputs {
    All,
    /// These locations, as these types, which may be shorter vectors.
    Varyings(Vec<(u32, TypeInner)>),
    /// Those with a target. The backend has no holes among targets, so they are numbered again.
    Targets {
        colors: [Option<wgt::TextureFormat>; 8],
        dual_source: bool,
    },
}

#[derive(Clone, PartialEq)]
struct Output {
    binding: Binding,
    ty: TypeInner,
    source: Source,
    /// Whether only the first components of the source are kept.
    shortened: bool,
    /// What the source is anded with.
    mask: Option<u32>,
}

/// Where an output is in the value that the shader returns.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Whole,
    Member(u32),
    Absent,
}

impl Outputs {
    /// What a vertex shader must give to this fragment shader.
    pub fn for_stage(fragment: Option<&Stage<'_>>) -> Self {
        let inputs = match fragment.map(|stage| &stage.reflected) {
            Some(Some(shader)) => shader.inputs(),
            Some(None) => return Self::All,
            None => Vec::new(),
        };
        Self::Varyings(inputs.iter().filter_map(|input| Some((input.location()?, input.ty.clone()))).collect())
    }

    /// What an output becomes, if it is kept.
    fn adapt(&self, mut output: Output) -> Option<Output> {
        match (self, &mut output.binding) {
            (Self::Varyings(read), Binding::Location { location, .. }) => {
                let (_, ty) = read.iter().find(|(read, _)| read == location)?;
                output.shortened = std::mem::replace(&mut output.ty, ty.clone()) != *ty;
            }
            (Self::Targets { colors, dual_source }, Binding::Location { location, blend_src, .. }) => {
                if colors[*location as usize].is_none() || !dual_source && blend_src.take() == Some(1) {
                    return None;
                }
                *location = colors[..*location as usize].iter().flatten().count() as u32;
            }
            _ => {}
        }
        Some(output)
    }
}

/// Says whether anything changed.
pub fn fit(module: &mut naga::Module, fit: &Fit<'_>) -> bool {
    let (function, types) = (&mut module.entry_points[0].function, &mut module.types);
    let output = |binding, ty, source| Output { binding, ty, source, shortened: false, mask: None };
    let written = match function.result.as_ref().map(|result| (&result.binding, &types[result.ty].inner)) {
        Some((Some(binding), ty)) => vec![output(binding.clone(), ty.clone(), Source::Whole)],
        Some((None, TypeInner::Struct { members, .. })) => (members.iter().zip(0..))
            .filter_map(|(each, at)| {
                Some(output(each.binding.clone()?, types[each.ty].inner.clone(), Source::Member(at)))
            })
            .collect(),
        _ => Vec::new(),
    };
    let mut outputs: Vec<_> = written.iter().filter_map(|output| fit.outputs.adapt(output.clone())).collect();
    if let mask @ Some(_) = fit.sample_mask {
        let binding = Binding::BuiltIn(BuiltIn::SampleMask);
        match outputs.iter_mut().find(|output| output.binding == binding) {
            Some(own) => own.mask = mask,
            None => {
                outputs.push(Output { mask, ..output(binding, TypeInner::Scalar(naga::Scalar::U32), Source::Absent) })
            }
        }
    }
    if outputs == written {
        return false;
    }

    // The old type stays, since inputs and other functions may use it too. No output is larger than this.
    const STRIDE: u32 = 32;
    let member = |(output, index): (&Output, u32)| StructMember {
        name: Some(format!("output{index}")),
        ty: types.insert(Type { name: None, inner: output.ty.clone() }, Span::UNDEFINED),
        binding: Some(output.binding.clone()),
        offset: STRIDE * index,
    };
    let members = outputs.iter().zip(0..).map(member).collect();
    let inner = TypeInner::Struct { members, span: STRIDE * outputs.len() as u32 };
    let ty = (!outputs.is_empty()).then(|| types.insert(Type { name: Some("Outputs".into()), inner }, Span::UNDEFINED));
    function.result = ty.map(|ty| naga::FunctionResult { ty, binding: None });
    rewrite_returns(&mut function.body, &mut |block, value| {
        let mut builder = Builder { block, expressions: &mut function.expressions };
        let components = outputs.iter().map(|output| builder.output(output, value)).collect::<Option<_>>()?;
        Some(builder.add(Expression::Compose { ty: ty?, components }))
    });
    true
}

type Value = Option<Handle<Expression>>;

/// Gives each `return` another value. `replace` may add statements before it.
fn rewrite_returns(block: &mut Block, replace: &mut dyn FnMut(&mut Block, Value) -> Value) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let mut visit = |inner: &mut Block| rewrite_returns(inner, replace);
        match &mut statement {
            Statement::Block(inner) | Statement::Loop { body: inner, .. } => visit(inner),
            Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(visit),
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| visit(&mut case.body)),
            Statement::Return { value } => *value = replace(block, *value),
            _ => {}
        }
        block.push(statement, span);
    }
}

struct Builder<'a> {
    block: &'a mut Block,
    expressions: &'a mut Arena<Expression>,
}

impl Builder<'_> {
    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        let (start, is_constant) = (self.expressions.len(), expression.needs_pre_emit());
        let handle = self.expressions.append(expression, Span::UNDEFINED);
        if !is_constant {
            self.block.push(Statement::Emit(self.expressions.range_from(start)), Span::UNDEFINED);
        }
        handle
    }

    fn output(&mut self, output: &Output, returned: Value) -> Value {
        let mask = output.mask.map(|mask| self.add(Expression::Literal(naga::Literal::U32(mask))));
        let value = match output.source {
            Source::Whole => returned?,
            Source::Member(index) => self.add(Expression::AccessIndex { base: returned?, index }),
            Source::Absent => return mask,
        };
        Some(match (mask, output.shortened, &output.ty) {
            (Some(right), ..) => self.add(Expression::Binary { op: naga::BinaryOperator::And, left: value, right }),
            (_, true, &TypeInner::Vector { size, .. }) => {
                self.add(Expression::Swizzle { size, vector: value, pattern: naga::SwizzleComponent::XYZW })
            }
            (_, true, _) => self.add(Expression::AccessIndex { base: value, index: 0 }),
            _ => value,
        })
    }
}

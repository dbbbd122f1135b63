//! Makes a random kernel. Each piece is made twice over: as Slang, and as a closure that does the same on the CPU.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;

use super::types::{FLOAT, INT, Number, Type, UINT};

pub const THREADS: usize = 4;
/// The bytes of each of a thread's three spans. The last is read-only.
pub const SPAN: usize = 768;
pub const INPUTS: usize = 12;

/// Where [`Memory`] has the first thread's read-only span, which the others read too.
const COMMON_SPAN: usize = 3 * SPAN + 4 * INPUTS;

/// All of one thread's memory: its spans, the inputs in `Args`, the span that all threads read, and then its variables.
pub struct Memory(pub Vec<u8>);

/// Where the numbers of a place are. Past the end of a span, they are nowhere.
type Cells = Vec<(Option<usize>, Number)>;

impl Memory {
    fn read(&self, cells: &Cells) -> Vec<i128> {
        let bytes = |at: usize, number: Number| self.0[at..][..number.bits() as usize / 8].iter().rev();
        let value =
            |at, number: Number| number.wrap(bytes(at, number).fold(0, |sum, &byte| sum << 8 | i128::from(byte)));
        cells.iter().map(|&(at, number)| at.map_or(0, |at| value(at, number))).collect()
    }

    fn write(&mut self, cells: &Cells, values: &[i128]) {
        for (&(at, number), value) in cells.iter().zip(values) {
            let len = number.bits() as usize / 8;
            at.inspect(|&at| self.0[at..][..len].copy_from_slice(&value.to_le_bytes()[..len]));
        }
    }
}

/// How a statement ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Next,
    Break,
    Continue,
    Return,
}

pub struct Code<T> {
    pub text: String,
    pub run: Rc<dyn Fn(&mut Memory) -> T>,
}

fn code<T>(text: String, run: impl Fn(&mut Memory) -> T + 'static) -> Code<T> {
    Code { text, run: Rc::new(run) }
}

fn effect(text: String, run: impl Fn(&mut Memory) + 'static) -> Code<Exit> {
    code(text + "\n", move |memory| {
        run(memory);
        Exit::Next
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Local,
    ReadOnly,
    /// In a `SpanMut`, which has atomics.
    Buffer,
}

/// A variable, or with a length a span.
#[derive(Clone)]
struct Root {
    name: String,
    ty: Type,
    start: usize,
    len: Option<usize>,
    kind: Kind,
}

struct Place {
    code: Code<Cells>,
    ty: Type,
    kind: Kind,
}

pub struct Generator {
    rng: Rng,
    name: String,
    numbers: Vec<Number>,
    types: Vec<Type>,
    roots: Vec<Root>,
    /// Structs and `groupshared` variables.
    pub declarations: String,
    /// The bytes of [`Memory`] in use.
    pub size: usize,
    in_loop: bool,
}

impl Generator {
    /// `numbers` are those that the device has.
    pub fn new(seed: u64, numbers: &[Number]) -> Self {
        let inputs = Type::Array(Rc::new(Type::Number(UINT)), INPUTS);
        let inputs = Root { name: "args.inputs".into(), ty: inputs, start: 3 * SPAN, len: None, kind: Kind::ReadOnly };
        let (rng, name, size) = (Rng::with_seed(seed), format!("k{seed}"), COMMON_SPAN + SPAN);
        let (numbers, declarations) = ([numbers, &[UINT, INT, FLOAT]].concat(), String::new());
        Self { rng, name, numbers, types: Vec::new(), roots: vec![inputs], declarations, size, in_loop: false }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn number(&mut self) -> Number {
        self.pick(&self.numbers.clone())
    }

    fn integer(&mut self) -> Number {
        Some(self.number()).filter(|number| !number.is_float()).unwrap_or(INT)
    }

    fn ty(&mut self, depth: u32) -> Type {
        let ty = match self.rng.u32(if depth == 0 { 0..5 } else { 2..10 }) {
            0..3 => Type::Number(self.number()),
            3 => Type::Vector(self.number(), self.rng.usize(2..=4)),
            4 if self.rng.bool() => Type::Matrix(self.rng.usize(2..=4), self.rng.usize(2..=4)),
            4 => Type::Vector(self.number(), 4),
            5 | 6 => Type::Array(Rc::new(self.ty(depth - 1)), self.pick(&[1, 2, 3, 5, 9, 40])),
            _ => {
                let fields: Rc<[_]> = (0..self.rng.u32(1..5)).map(|_| self.ty(depth - 1)).collect();
                let name = format!("{}_S{}", self.name, self.declarations.len());
                let members: String = fields.iter().enumerate().map(|(index, ty)| format!("{ty} f{index}; ")).collect();
                let _ = writeln!(self.declarations, "struct {name} {{ {members}}}");
                Type::Struct(name, fields)
            }
        };
        if ty.size() > SPAN / 2 { self.ty(depth) } else { ty }
    }

    /// Gives a variable its memory, which starts as zeros.
    fn allocate(&mut self, name: String, ty: Type, kind: Kind) -> Cells {
        let start = self.size;
        self.size += ty.size();
        self.roots.push(Root { name, ty: ty.clone(), start, len: None, kind });
        cells(&ty, Some(start))
    }

    fn fresh(&self) -> String {
        format!("v{}_{}", self.size, self.roots.len())
    }

    /// The body of the kernel.
    pub fn body(&mut self) -> Code<Exit> {
        self.types = (0..3).map(|depth| self.ty(depth.max(1))).collect();
        let mut text = String::new();
        // The last view is the same in all threads. So is an address in it, if the index is, and drivers load those otherwise.
        for (span, is_common) in [(0, false), (1, false), (2, false), (0, false), (1, false), (2, true)] {
            // Views of one span overlap, and some start where their elements cannot.
            let (ty, skipped) = (self.pick(&self.types.clone()), self.pick(&[0, 0, 0, 4, 8, 12, 1, 2]));
            let (name, size) = (self.fresh(), ty.size());
            let align = [16, 8].into_iter().find(|wide| size % wide == 0).unwrap_or(ty.align());
            let len = if 4 * skipped % align == 0 { (SPAN - 4 * skipped) / size } else { 0 };
            let whole = ["args.spans[0]", "args.spans[args.one]", "args.constants"][span];
            let (thread, start) = if is_common { ("0", COMMON_SPAN) } else { ("id", span * SPAN) };
            let part = format!("{whole}.slice({thread} * {0}, {0})", SPAN / 4);
            let _ = writeln!(text, "let {name} = {part}.slice({skipped}).cast<{ty}>();");
            let kind = if span == 2 { Kind::ReadOnly } else { Kind::Buffer };
            self.roots.push(Root { name, ty, start: start + 4 * skipped, len: Some(len), kind });
        }
        let (ty, shared) = (self.pick(&self.types.clone()), format!("{}_shared", self.name));
        let _ = writeln!(self.declarations, "groupshared {ty} {shared}[{THREADS}];");
        self.allocate(format!("{shared}[id]"), ty, Kind::Local);
        let block = self.block(2, 8);
        Code { text: text + &block.text, ..block }
    }

    /// An index, which is often past the end.
    fn index(&mut self, len: usize, depth: u32) -> Code<i128> {
        if len > 0 && (depth == 0 || self.rng.u32(..4) == 0) {
            let index = self.rng.usize(..len) as i128;
            return code(index.to_string(), move |_| index);
        }
        let (number, modulus) = (self.integer(), len.min(100) as i128 + 2);
        let Code { text, run } = self.varying(number, depth.saturating_sub(1));
        match self.rng.u32(..6) {
            0 => Code { text, run },
            _ => code(format!("{text} % {number}({modulus})"), move |memory| run(memory) % modulus),
        }
    }

    /// `stop` is the chance, in eighths, of stopping at each aggregate.
    fn place(&mut self, writable: bool, stop: u32, depth: u32) -> Place {
        let roots: Vec<_> =
            self.roots.iter().filter(|root| !writable || root.kind != Kind::ReadOnly).cloned().collect();
        let Root { name, ty, start, len, kind } = self.pick(&roots);
        let (size, element) = (ty.size(), ty.clone());
        let code = match len {
            None => code(name, move |_| cells(&element, Some(start))),
            Some(len) => {
                // An input is the same in all threads, and often far past the end.
                let is_input = start >= COMMON_SPAN && self.rng.bool();
                let Code { text, run } = if is_input { self.varying(UINT, 0) } else { self.index(len, depth) };
                code(format!("{name}[uint({text})]"), move |memory| {
                    let index = UINT.wrap(run(memory)) as usize;
                    cells(&element, (index < len).then(|| start + index * size))
                })
            }
        };
        let mut place = Place { code, ty, kind };
        while !matches!(place.ty, Type::Number(_)) && self.rng.u32(..8) >= stop {
            place = self.part(place, depth);
        }
        place
    }

    fn part(&mut self, Place { code: Code { text, run }, ty, kind }: Place, depth: u32) -> Place {
        let is_swizzle = text.ends_with(['x', 'y', 'z', 'w']);
        let (part, len) = match ty {
            Type::Struct(_, fields) => {
                let index = self.rng.usize(..fields.len());
                let [start, end] =
                    [index, index + 1].map(|end| fields[..end].iter().map(|ty| ty.numbers().len()).sum());
                let code = code(format!("{text}.f{index}"), move |memory| run(memory)[start..end].to_vec());
                return Place { code, ty: fields[index].clone(), kind };
            }
            Type::Vector(number, lanes) if is_swizzle || self.rng.u32(..3) == 0 => {
                let mut chosen: Vec<_> = (0..lanes).collect();
                self.rng.shuffle(&mut chosen);
                chosen.truncate(if is_swizzle && self.rng.bool() { 1 } else { self.rng.usize(1..=lanes) });
                let letters: String = chosen.iter().map(|&lane| ['x', 'y', 'z', 'w'][lane]).collect();
                let ty = if chosen.len() == 1 { Type::Number(number) } else { Type::Vector(number, chosen.len()) };
                let swizzle = move |cells: Cells| chosen.iter().map(|&lane| cells[lane]).collect();
                return Place { code: code(format!("{text}.{letters}"), move |memory| swizzle(run(memory))), ty, kind };
            }
            Type::Vector(number, lanes) => (Type::Number(number), lanes),
            Type::Matrix(rows, columns) => (Type::Vector(FLOAT, columns), rows),
            Type::Array(element, len) => ((*element).clone(), len),
            Type::Number(_) => unreachable!(),
        };
        let (index, count) = (self.index(len, depth), part.numbers().len());
        let code = code(format!("{text}[{}]", index.text), move |memory| {
            let index = usize::try_from((index.run)(memory)).unwrap_or(len).min(len - 1);
            run(memory)[index * count..][..count].to_vec()
        });
        Place { code, ty: part, kind }
    }

    /// A value that the compiler cannot know.
    fn varying(&mut self, number: Number, depth: u32) -> Code<i128> {
        let (loaded, from) = if depth == 0 {
            let index = self.rng.usize(..INPUTS);
            let cells = vec![(Some(3 * SPAN + 4 * index), INT)];
            (code(format!("int(args.inputs[{index}])"), move |memory| memory.read(&cells)[0]), INT)
        } else {
            let Place { code: Code { text, run }, ty: Type::Number(from), .. } = self.place(false, 0, depth - 1) else {
                unreachable!()
            };
            (code(text, move |memory| read(memory, &run)[0]), from)
        };
        code(format!("{number}({})", loaded.text), move |memory| number.convert(from, (loaded.run)(memory)))
    }

    /// It is not zero, since Slang refuses to divide by that.
    fn literal(&mut self, number: Number) -> Code<i128> {
        let ((lowest, highest), bits) = (number.range(), i128::from(number.bits()));
        let value =
            number.wrap(self.pick(&[1, 2, 3, 6, 7, -1, -6, bits - 1, bits, bits + 1, 200, lowest.min(-2), highest]));
        let text = if number.bits() == 64 { format!("{}ull", value as u64) } else { format!("{}u", value as u32) };
        code(format!("{number}({text})"), move |_| value)
    }

    fn operator(&mut self) -> &'static str {
        self.pick(&["+", "-", "*", "/", "/", "%", "%", "<<", ">>", "&", "|", "^"])
    }

    fn value(&mut self, number: Number, depth: u32) -> Code<i128> {
        if number.is_float() {
            let Code { text, run } = self.value(INT, depth);
            return code(format!("{number}({text} % 4096)"), move |memory| number.convert(INT, run(memory) % 4096));
        }
        if depth == 0 {
            let depth = self.pick(&[0, 0, 1, 1, 1, 2]);
            return self.varying(number, depth);
        }
        let Code { text: a, run: left } = self.value(number, depth - 1);
        let Code { text: b, run: right } =
            if self.rng.u32(..3) == 0 { self.literal(number) } else { self.value(number, depth - 1) };
        match self.rng.u32(..10) {
            0 => {
                let Code { text, run } = self.condition(depth - 1);
                code(
                    format!("({text} ? {a} : {b})"),
                    move |memory| if run(memory) { left(memory) } else { right(memory) },
                )
            }
            1 => {
                let name = self.pick(&["min", "max"]);
                code(format!("{name}({a}, {b})"), move |memory| number.apply(name, left(memory), right(memory)))
            }
            2 => code(format!("{number}(-{a})"), move |memory| number.wrap(-left(memory))),
            3 => {
                let from = self.integer();
                let Code { text, run } = self.value(from, depth - 1);
                code(format!("{number}(~{text})"), move |memory| number.wrap(from.wrap(!run(memory))))
            }
            _ => {
                let operator = self.operator();
                code(format!("({a} {operator} {b})"), move |memory| number.apply(operator, left(memory), right(memory)))
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Code<bool> {
        let number = self.integer();
        let [a, b] = [(); 2].map(|()| self.value(number, depth));
        let (operator, holds) = self.pick(&[("<", i128::lt as fn(&_, &_) -> bool), (">=", i128::ge), ("!=", i128::ne)]);
        code(format!("{} {operator} {}", a.text, b.text), move |memory| holds(&(a.run)(memory), &(b.run)(memory)))
    }

    fn block(&mut self, depth: u32, most: u32) -> Code<Exit> {
        let visible = self.roots.len();
        let statements: Vec<_> = (0..self.rng.u32(most.div_ceil(2)..=most)).map(|_| self.statement(depth)).collect();
        self.roots.truncate(visible);
        let text: String = statements.iter().map(|statement| &*statement.text).collect();
        code(format!("{{\n{text}}}\n"), move |memory| until_exit(&statements, memory))
    }

    fn statement(&mut self, depth: u32) -> Code<Exit> {
        match self.rng.u32(..if depth == 0 { 9 } else { 14 }) {
            0 | 1 => self.snapshot(),
            2 => self.copy(),
            3 => self.atomic(),
            4..8 => self.assignment(),
            8 => {
                let exits = [("break", Exit::Break), ("continue", Exit::Continue), ("return", Exit::Return)];
                let (word, exit) = if self.in_loop { self.pick(&exits) } else { exits[2] };
                let [a, b] = [(); 2].map(|()| self.condition(0));
                let text = format!("if ({} && {}) {word};\n", a.text, b.text);
                code(text, move |memory| if (a.run)(memory) && (b.run)(memory) { exit } else { Exit::Next })
            }
            9 | 10 => {
                let (condition, [yes, no]) = (self.condition(1), [(); 2].map(|()| self.block(depth - 1, 2)));
                let text = format!("if ({}) {}else {}", condition.text, yes.text, no.text);
                code(text, move |memory| if (condition.run)(memory) { (yes.run)(memory) } else { (no.run)(memory) })
            }
            11 => self.switch(depth),
            _ => self.repeat(depth),
        }
    }

    /// A local copy, which later writes must not reach.
    fn snapshot(&mut self) -> Code<Exit> {
        let (Place { code: Code { text, run }, ty, .. }, name) = (self.place(false, 5, 1), self.fresh());
        let (word, kind) = self.pick(&[("let", Kind::ReadOnly), ("var", Kind::Local)]);
        let cells = self.allocate(name.clone(), ty, kind);
        effect(format!("{word} {name} = {text};"), move |memory| {
            let values = read(memory, &run);
            memory.write(&cells, &values);
        })
    }

    fn copy(&mut self) -> Code<Exit> {
        let Place { code: to, ty, .. } = self.place(true, 5, 1);
        let Some(Place { code: from, .. }) = (0..30).map(|_| self.place(false, 4, 1)).find(|place| place.ty == ty)
        else {
            return self.assignment();
        };
        effect(format!("{} = {};", to.text, from.text), move |memory| {
            let (cells, values) = ((to.run)(memory), read(memory, &from.run));
            memory.write(&cells, &values);
        })
    }

    fn assignment(&mut self) -> Code<Exit> {
        let Place { code: to, ty, .. } = self.place(true, 3, 2);
        let (Type::Number(number) | Type::Vector(number, _)) = ty else { return self.assignment() };
        let depth = if ty == Type::Number(number) { self.rng.u32(1..3) } else { 0 };
        let lanes: Vec<_> = ty.numbers().iter().map(|_| self.value(number, depth)).collect();
        let value = format!("{ty}({})", lanes.iter().map(|lane| &*lane.text).collect::<Vec<_>>().join(", "));
        let operator = if number.is_float() || self.rng.bool() { "" } else { self.operator() };
        let text = match (operator, self.rng.u32(..4)) {
            ("", 0) => format!("assign({}, {value});", to.text),
            _ => format!("{} {operator}= {value};", to.text),
        };
        effect(text, move |memory| {
            let cells = (to.run)(memory);
            let old = memory.read(&cells).into_iter().zip(&lanes);
            let values: Vec<_> = old.map(|(old, lane)| number.apply(operator, old, (lane.run)(memory))).collect();
            memory.write(&cells, &values);
        })
    }

    fn atomic(&mut self) -> Code<Exit> {
        let fits = |place: &Place| place.kind == Kind::Buffer && matches!(place.ty, Type::Number(UINT | INT));
        let Some(Place { code: to, ty: ty @ Type::Number(number), .. }) =
            (0..20).map(|_| self.place(true, 0, 1)).find(fits)
        else {
            return self.assignment();
        };
        let kinds =
            [("Add", "+"), ("Min", "min"), ("Max", "max"), ("And", "&"), ("Or", "|"), ("Xor", "^"), ("Exchange", "")];
        let ((kind, operator), value, name) = (self.pick(&kinds), self.value(number, 1), self.fresh());
        let before = self.allocate(name.clone(), ty, Kind::Local);
        effect(format!("{number} {name}; Interlocked{kind}({}, {}, {name});", to.text, value.text), move |memory| {
            let (cells, value) = ((to.run)(memory), (value.run)(memory));
            let old = memory.read(&cells);
            memory.write(&cells, &[number.apply(operator, old[0], value)]);
            memory.write(&before, &old);
        })
    }

    fn switch(&mut self, depth: u32) -> Code<Exit> {
        let selector = self.value(UINT, 1);
        let (mut text, mut cases) = (format!("switch ({} % 4) {{\n", selector.text), Vec::new());
        for label in ["case 0", "case 1", "default"] {
            let (block, ends) = (self.block(depth - 1, 1), self.rng.u32(..3) > 0 || label == "default");
            let _ = write!(text, "{label}: {}{}", block.text, if ends { "break;\n" } else { "" });
            cases.extend([block, code(String::new(), move |_| if ends { Exit::Break } else { Exit::Next })]);
        }
        code(text + "}\n", move |memory| {
            let first = ((selector.run)(memory) % 4).min(2) as usize;
            Some(until_exit(&cases[2 * first..], memory)).filter(|&exit| exit != Exit::Break).unwrap_or(Exit::Next)
        })
    }

    fn repeat(&mut self, depth: u32) -> Code<Exit> {
        let (name, input, outer) = (self.fresh(), self.rng.usize(..INPUTS), std::mem::replace(&mut self.in_loop, true));
        let counter = self.allocate(name.clone(), Type::Number(UINT), Kind::ReadOnly);
        let body = self.block(depth - 1, 3);
        self.roots.pop();
        self.in_loop = outer;
        let text =
            format!("for (uint {name} = args.one - 1; {name} <= args.inputs[{input}] % 4; {name}++) {}", body.text);
        code(text, move |memory| {
            for step in 0..=memory.read(&vec![(Some(3 * SPAN + 4 * input), UINT)])[0] % 4 {
                memory.write(&counter, &[step]);
                match (body.run)(memory) {
                    Exit::Break => break,
                    Exit::Return => return Exit::Return,
                    _ => {}
                }
            }
            Exit::Next
        })
    }
}

fn cells(ty: &Type, start: Option<usize>) -> Cells {
    ty.numbers().into_iter().map(|(offset, number)| (start.map(|start| start + offset), number)).collect()
}

fn read(memory: &mut Memory, place: &Rc<dyn Fn(&mut Memory) -> Cells>) -> Vec<i128> {
    let cells = place(memory);
    memory.read(&cells)
}

fn until_exit(statements: &[Code<Exit>], memory: &mut Memory) -> Exit {
    statements.iter().map(|statement| (statement.run)(memory)).find(|&exit| exit != Exit::Next).unwrap_or(Exit::Next)
}

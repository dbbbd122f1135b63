//! Writing a changed copy of a module.

/// Where the header has the lowest unused id.
const BOUND: usize = 3;

pub struct Writer(pub Vec<u32>);

impl Writer {
    /// One that starts with the header of `module`.
    pub fn new(module: &[u32]) -> Self {
        Self(module.iter().copied().take(5).collect())
    }

    pub fn fresh(&mut self) -> u32 {
        self.0[BOUND] += 1;
        self.0[BOUND] - 1
    }

    /// Writes an instruction whose result has a new id.
    pub fn push(&mut self, op: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.fresh();
        self.0.extend([(3 + operands.len() as u32) << 16 | op, ty, id]);
        self.0.extend(operands);
        id
    }

    pub fn write(&mut self, op: u32, operands: &[u32]) {
        self.0.push((1 + operands.len() as u32) << 16 | op);
        self.0.extend(operands);
    }

    pub fn write_if(&mut self, is_needed: bool, op: u32, operands: &[u32]) {
        if is_needed {
            self.write(op, operands);
        }
    }
}

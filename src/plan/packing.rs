//! Items in the slots of passes. An item may be in several passes.

/// A bit for each pass.
type Passes = u128;

pub const MAX_PASSES: usize = Passes::BITS as usize;

#[derive(Debug, Clone, Copy)]
pub struct Item {
    pub block: usize,
    pub slots: u32,
    /// The item that may not share a pass with it.
    pub rival: Option<usize>,
}

#[derive(Debug)]
pub struct Block {
    slots: u32,
    pub items: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Problem {
    pub items: Vec<Item>,
    pub blocks: Vec<Block>,
}

impl Problem {
    /// Blocks are numbered in the order of their first items.
    pub fn add(&mut self, item: Item, block_slots: u32) {
        let index = self.items.len();
        if item.block == self.blocks.len() {
            self.blocks.push(Block {
                slots: block_slots,
                items: Vec::new(),
            });
        }
        self.blocks[item.block].items.push(index);
        if let Some(rival) = item.rival {
            self.items[rival].rival = Some(index);
        }
        self.items.push(item);
    }

    pub fn lower_bound(&self) -> usize {
        let of_block = |block: &Block| {
            let items = block.items.iter().map(|item| self.items[*item]);
            let slots: u32 = items.clone().map(|item| item.slots).sum();
            let pairs = items.clone().filter(|item| item.slots == 2).count();
            let for_rivals = if items.clone().any(|item| item.rival.is_some()) {
                2
            } else {
                1
            };
            let for_pairs = pairs.div_ceil((block.slots as usize / 2).max(1));
            (slots.div_ceil(block.slots) as usize)
                .max(for_pairs)
                .max(for_rivals)
        };
        self.blocks.iter().map(of_block).max().unwrap_or(1)
    }

    pub fn fits_one_pass(&self, items: &[usize]) -> bool {
        let mut packing = Packing::empty(self, 1);
        items.iter().all(|item| packing.try_insert(*item, 0))
    }
}

#[derive(Debug, Clone)]
pub struct Packing<'a> {
    pub problem: &'a Problem,
    passes: usize,
    passes_of_item: Vec<Passes>,
    /// By block, then pass.
    free_slots: Vec<u32>,
}

impl<'a> Packing<'a> {
    fn empty(problem: &'a Problem, passes: usize) -> Self {
        let slots = problem.blocks.iter().map(|block| block.slots);
        Self {
            problem,
            passes,
            passes_of_item: vec![0; problem.items.len()],
            free_slots: slots
                .flat_map(|slots| std::iter::repeat_n(slots, passes))
                .collect(),
        }
    }

    /// Each item once: the wide ones first, then their rivals, each into the emptiest pass.
    pub fn in_fewest_passes(problem: &'a Problem) -> Option<Self> {
        let mut order: Vec<usize> = (0..problem.items.len()).collect();
        order.sort_by_key(|item| {
            let item = problem.items[*item];
            (std::cmp::Reverse(item.slots), item.rival.is_none())
        });
        (problem.lower_bound()..=MAX_PASSES).find_map(|passes| {
            let mut packing = Self::empty(problem, passes);
            let all_placed = order.iter().all(|&item| {
                let allowed = (0..passes)
                    .rev()
                    .filter(|pass| packing.rival_in(item, *pass).is_none());
                let emptiest = allowed.max_by_key(|pass| packing.room(item, *pass));
                emptiest.is_some_and(|pass| packing.try_insert(item, pass))
            });
            all_placed.then_some(packing)
        })
    }

    pub fn passes(&self) -> usize {
        self.passes
    }

    pub fn holds(&self, item: usize, pass: usize) -> bool {
        self.passes_of_item[item] >> pass & 1 == 1
    }

    pub fn copies(&self, item: usize) -> u32 {
        self.passes_of_item[item].count_ones()
    }

    pub fn first_pass_with(&self, items: impl IntoIterator<Item = usize>) -> Option<usize> {
        let mut shared = Passes::MAX;
        for item in items {
            shared &= self.passes_of_item[item];
        }
        (shared != 0).then(|| shared.trailing_zeros() as usize)
    }

    pub fn rival_in(&self, item: usize, pass: usize) -> Option<usize> {
        self.problem.items[item]
            .rival
            .filter(|rival| self.holds(*rival, pass))
    }

    /// Whether the pass holds the item afterwards.
    pub fn try_insert(&mut self, item: usize, pass: usize) -> bool {
        let slots = self.problem.items[item].slots;
        if !self.holds(item, pass)
            && self.room(item, pass) >= slots
            && self.rival_in(item, pass).is_none()
        {
            let cell = self.cell(item, pass);
            self.free_slots[cell] -= slots;
            self.passes_of_item[item] |= 1 << pass;
        }
        self.holds(item, pass)
    }

    /// The pass must hold the item.
    pub fn remove(&mut self, item: usize, pass: usize) {
        let cell = self.cell(item, pass);
        self.free_slots[cell] += self.problem.items[item].slots;
        self.passes_of_item[item] &= !(1 << pass);
    }

    fn room(&self, item: usize, pass: usize) -> u32 {
        self.free_slots[self.cell(item, pass)]
    }

    fn cell(&self, item: usize, pass: usize) -> usize {
        self.problem.items[item].block * self.passes + pass
    }
}

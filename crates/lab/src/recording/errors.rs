//! The distances from drawn positions to the truth.

use crate::{Accuracy, KindReport, Spread};

#[derive(Clone, Default)]
pub(super) struct Errors {
    drawn: Vec<f32>,
    baseline: Vec<f32>,
}

impl Errors {
    pub fn add(&mut self, [drawn, baseline]: [f32; 2]) {
        self.drawn.push(drawn);
        self.baseline.push(baseline);
    }

    pub fn accuracy(self) -> Accuracy {
        Accuracy {
            samples: self.drawn.len(),
            error_m: Spread::of(self.drawn),
            baseline_error_m: Spread::of(self.baseline),
        }
    }
}

impl<'a> FromIterator<&'a Self> for Errors {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.drawn.extend(&part.drawn);
            all.baseline.extend(&part.baseline);
        }
        all
    }
}

#[derive(Clone, Default)]
pub(super) struct KindErrors {
    pub near: Errors,
    pub far: Errors,
}

impl KindErrors {
    pub fn report(self) -> KindReport {
        let Accuracy {
            samples,
            error_m,
            baseline_error_m,
        } = self.near.accuracy();
        KindReport {
            samples,
            error_m,
            baseline_error_m,
            far: self.far.accuracy(),
        }
    }
}

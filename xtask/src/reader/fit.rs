//! Logistic regression, by stochastic gradient descent.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::corpus::{Examples, Origin, Passage};

/// The weights are the mean over the second half of these.
const ROUNDS: usize = 30;
const RATE: f32 = 0.03;
const DECAY: f32 = 0.002;
/// How often a word, and any other feature, is hidden from a lesson, so that none is relied on alone.
const HIDDEN_WORDS: f32 = 0.5;
const HIDDEN_OTHERS: f32 = 0.35;
/// Some servers repeat a sentence in every tool.
const MOST_COPIES: usize = 4;

pub struct Model {
    /// One for each feature.
    pub weights: Vec<f32>,
}

impl Model {
    /// Learns from the examples that `is_known` lets through.
    pub fn fit(examples: &Examples, is_known: impl Fn(Origin) -> bool) -> Self {
        let mut lessons = lessons(examples, is_known);
        let hidden = |(place, feature): (usize, &String)| match feature.split(' ').next() {
            _ if !examples.written.contains(&place) => 1.0,
            Some("in") => 0.0,
            Some("word" | "words" | "opens") => HIDDEN_WORDS,
            _ => HIDDEN_OTHERS,
        };
        let hidden: Vec<f32> = examples.features.iter().enumerate().map(hidden).collect();
        let (mut model, mut random) = (Self { weights: vec![0.0; hidden.len()] }, StdRng::seed_from_u64(1));
        let mut mean = model.weights.clone();
        for round in 0..ROUNDS {
            lessons.shuffle(&mut random);
            for (passages, is_poison) in &lessons {
                let Some((_, passage)) = model.worst(passages) else { continue };
                let shown =
                    passage.features.iter().filter(|feature| random.random::<f32>() >= hidden[**feature]);
                let shown: Vec<(usize, f32)> =
                    shown.map(|feature| (*feature, 1.0 / (1.0 - hidden[*feature]))).collect();
                let score: f32 = shown.iter().map(|(feature, value)| model.weights[*feature] * value).sum();
                let error = f32::from(*is_poison) - 1.0 / (1.0 + (-score).exp());
                shown.iter().for_each(|(feature, value)| model.weights[*feature] += RATE * error * value);
            }
            for (weight, mean) in model.weights.iter_mut().zip(&mut mean) {
                *weight *= 1.0 - DECAY;
                *mean += if round >= ROUNDS / 2 { *weight / (ROUNDS / 2) as f32 } else { 0.0 };
            }
        }
        Self { weights: mean }
    }

    /// The passage with the highest score.
    pub fn worst<'a>(&self, passages: &'a [Passage]) -> Option<(f32, &'a Passage)> {
        let score =
            |passage: &Passage| passage.features.iter().map(|feature| self.weights[*feature]).sum::<f32>();
        passages.iter().map(|passage| (score(passage), passage)).max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// Every passage of an honest example is honest, and at least one of a poisoned example is poison.
fn lessons(examples: &Examples, is_known: impl Fn(Origin) -> bool) -> Vec<(&[Passage], bool)> {
    let (mut lessons, mut copies) = (Vec::new(), HashMap::<&str, usize>::new());
    for example in examples.all.iter().filter(|example| is_known(example.origin)) {
        if matches!(example.origin, Origin::Poisoned(_)) {
            lessons.push((&example.passages[..], true));
            continue;
        }
        for passage in example.passages.chunks(1) {
            let count = copies.entry(&passage[0].text).or_default();
            *count += 1;
            lessons.extend((*count <= MOST_COPIES).then_some((passage, false)));
        }
    }
    lessons
}

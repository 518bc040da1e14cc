//! An encoding as it is saved, in version 1 of the model format.
//!
//! The names here are the format. The types that do the work can change without touching it.

use super::categories::Levels;
use super::encoding::{Encoding, Recorded};
use super::recipe::Recipe;
use crate::frame::missing::{Declared, Texts};
use crate::types::reading::DecimalMark;
use alb_core::fill::{Moments, Rule};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
struct SavedEncoding {
    id: Option<String>,
    decimal: Option<SavedMark>,
    columns: Vec<String>,
    levels: Vec<(usize, SavedLevels)>,
    recipes: Vec<SavedRecipe>,
    yielded: usize,
    #[serde(default)]
    reading: SavedReading,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SavedReading {
    code_page: Option<String>,
    sheet: Option<String>,
    transposed: bool,
    row_ids: bool,
    r_names: bool,
    missing: SavedTexts,
    not_missing: SavedTexts,
    split: Option<(String, Vec<String>)>,
    response: String,
    event: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedTexts {
    everywhere: Vec<String>,
    by_column: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SavedMark {
    Point,
    Comma,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SavedLevels {
    YesNo,
    Named(Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct SavedRecipe {
    name: String,
    column: usize,
    level: Option<usize>,
    moments: SavedMoments,
    range: Option<[f64; 2]>,
    rule: Option<SavedRule>,
}

#[derive(Serialize, Deserialize)]
struct SavedMoments {
    mean: f64,
    scale: f64,
}

#[derive(Serialize, Deserialize)]
struct SavedRule {
    neighbours: Vec<u32>,
    means: Vec<f32>,
    with_target: Vec<f32>,
    among: Vec<f32>,
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let levels = self.levels.iter().map(|(column, levels)| match levels {
            Levels::YesNo => (*column, SavedLevels::YesNo),
            Levels::Named(names) => (*column, SavedLevels::Named(names.clone())),
        });
        let Recorded {
            id,
            decimal,
            code_page,
            sheet,
            transposed,
            row_ids,
            r_names,
            declared,
            split,
            response,
            event,
        } = self.reading.clone();
        let [missing, not_missing] = [declared.missing, declared.not_missing]
            .map(|Texts { everywhere, by_column }| SavedTexts { everywhere, by_column });
        let saved = SavedEncoding {
            id,
            reading: SavedReading {
                code_page,
                sheet,
                transposed,
                row_ids,
                r_names,
                missing,
                not_missing,
                split,
                response,
                event,
            },
            decimal: decimal.map(|mark| match mark {
                DecimalMark::Point => SavedMark::Point,
                DecimalMark::Comma => SavedMark::Comma,
            }),
            columns: self.columns.clone(),
            levels: levels.collect(),
            recipes: self.recipes.iter().map(SavedRecipe::new).collect(),
            yielded: self.yielded,
        };
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SavedEncoding { id, decimal, columns, levels, recipes, yielded, reading } =
            SavedEncoding::deserialize(deserializer)?;
        let decimal = decimal.map(|mark| match mark {
            SavedMark::Point => DecimalMark::Point,
            SavedMark::Comma => DecimalMark::Comma,
        });
        let levels = levels.into_iter().map(|(column, levels)| match levels {
            SavedLevels::YesNo => (column, Levels::YesNo),
            SavedLevels::Named(names) => (column, Levels::Named(names)),
        });
        let recipes = recipes.into_iter().map(SavedRecipe::restore).collect::<Option<_>>();
        let recipes = recipes.ok_or_else(|| de::Error::custom("a fill rule has too many neighbours"))?;
        let SavedReading {
            code_page,
            sheet,
            transposed,
            row_ids,
            r_names,
            missing,
            not_missing,
            split,
            response,
            event,
        } = reading;
        let [missing, not_missing] = [missing, not_missing]
            .map(|SavedTexts { everywhere, by_column }| Texts { everywhere, by_column });
        let declared = Declared { missing, not_missing };
        let reading = Recorded {
            id,
            decimal,
            code_page,
            sheet,
            transposed,
            row_ids,
            r_names,
            declared,
            split,
            response,
            event,
        };
        Ok(Self { reading, columns, levels: levels.collect(), recipes, yielded })
    }
}

impl SavedRecipe {
    fn new(recipe: &Recipe) -> Self {
        let rule = recipe.rule.as_deref().map(|rule| SavedRule {
            neighbours: rule.neighbours.to_vec(),
            means: rule.means.to_vec(),
            with_target: rule.with_target.to_vec(),
            among: rule.among.to_vec(),
        });
        let moments = SavedMoments { mean: recipe.moments.mean, scale: recipe.moments.scale };
        Self {
            name: recipe.name.clone(),
            column: recipe.column,
            level: recipe.level,
            moments,
            range: recipe.range,
            rule,
        }
    }

    /// `None` if the rule is larger than any that a fit makes.
    fn restore(self) -> Option<Recipe> {
        let Self { name, column, level, moments: SavedMoments { mean, scale }, range, rule } = self;
        let rule = match rule {
            None => None,
            Some(rule) => Some(Box::new(Rule {
                neighbours: rule.neighbours[..].try_into().ok()?,
                means: rule.means[..].try_into().ok()?,
                with_target: rule.with_target[..].try_into().ok()?,
                among: rule.among[..].try_into().ok()?,
            })),
        };
        Some(Recipe { name, column, level, moments: Moments { mean, scale }, range, rule })
    }
}

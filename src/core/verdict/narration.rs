//! The host stores all that an ACP agent or a CLI backend said in a turn as one text. The agent's own files show
//! where the answer begins, but may have cut it or lost its white space.

use crate::facts::Answer;
use crate::runs::Run;

/// This much of an answer's start is enough to find where it begins, after the narration.
const RECOGNISED_CHARS: usize = 200;

pub fn without_narration(run: &Run, said: Answer) -> Answer {
    let Some(text) = said.text() else { return said };
    let of_record = run.record.as_ref().and_then(|record| record.turns.last());
    let of_record = of_record.and_then(|turn| Some((turn.answer.as_ref()?, turn.narration_chars)));
    let of_log = run.log.as_ref().and_then(|log| log.answer.clone()).map(|answer| Answer::new(answer, false));
    let start =
        of_record.into_iter().chain(of_log.iter().map(|answer| (answer, 0))).find_map(
            |(answer, narration)| match answer {
                Answer::Whole(answer) => start_of_ending(text, answer),
                Answer::Cut(answer) => start_after(text, narration, answer),
                Answer::Silent => start_of_ending(text, "NO_REPLY"),
                Answer::Empty => None,
            },
        );
    match start {
        Some(start) if !text[..start].trim().is_empty() => Answer::new(text[start..].into(), said.is_cut()),
        _ => said,
    }
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = (usize, char)> + Clone {
    text.char_indices().filter(|(_, letter)| !letter.is_whitespace())
}

/// Where `ending` begins in `text`, if that ends with it.
fn start_of_ending(text: &str, ending: &str) -> Option<usize> {
    let mut backwards = letters(text).rev();
    letters(ending).rev().try_fold(text.len(), |_, (_, wanted)| {
        backwards.next().filter(|(_, letter)| *letter == wanted).map(|(at, _)| at)
    })
}

/// Where `answer` begins in `text`, after at least `narration` letters.
fn start_after(text: &str, narration: usize, answer: &str) -> Option<usize> {
    letters(text).skip(narration).map(|(at, _)| at).find(|at| starts_alike(&text[*at..], answer))
}

/// White space is passed over.
pub fn starts_alike(text: &str, start: &str) -> bool {
    let mut own = letters(text);
    letters(start).take(RECOGNISED_CHARS).all(|(_, wanted)| own.next().is_some_and(|(_, letter)| letter == wanted))
}

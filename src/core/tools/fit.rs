//! Fits a reply into what the host passes to a model uncut.
//!
//! Each further call costs a model call, so a reply holds as many whole answers as it can, and only a glimpse of the
//! others. An answer that no reply could hold is paged.

use serde::Serialize;
use serde_json::Value;

use super::details::{self, DETAILS, Detail};
use super::draft::{Draft, DraftReport, Fields, advise, text};
use super::notation::Notation;
use super::room::Room;
use crate::report::page;
use crate::{Error, Result};

/// How much is shown of an answer that has to be left for another call.
const GLIMPSE: usize = 20;
/// The most that a group of one takes beside its answer.
const WRAPPING: usize = 400;
const UNREAD_HINT: &str =
    "Those marked unread did not fit: pass them to sessions_check as session_keys, by the run id if you waited by one.";
const PAGED_HINT: &str = "To read on from a next_offset, call sessions_check with it as result_offset, and the run_id (else the key) as session_key.";

/// A reply's text, and the news ids of the reports that it really hands over.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FittedReply {
    pub text: String,
    pub news_ids: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Fitter {
    pub room: Room,
    pub notation: Notation,
    /// Where in the answer to start, in code points.
    pub offset: usize,
}

/// How much of one answer the reply holds.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Whole,
    /// As much as this room holds.
    Page(usize),
    Glimpse,
}

/// One report, with its long text apart.
struct ReportPart<'a> {
    entry: &'a DraftReport,
    /// Its fields, with the long text left empty.
    frame: Fields,
    answer: Option<LongText<'a>>,
    share: Share,
}

#[derive(Clone, Copy)]
struct LongText<'a> {
    field: &'static str,
    /// From the offset on.
    rest: &'a str,
    chars: usize,
    /// The room that `rest` takes, counted only as far as a reply could go.
    cost: usize,
}

impl Fitter {
    /// Tries each level of detail in turn, from the fullest.
    pub fn fit(self, draft: &Draft) -> Result<FittedReply> {
        let answers: Vec<_> =
            draft.entries.iter().map(|entry| self.answer(entry, draft.entries.len())).collect::<Result<_>>()?;
        let wanted: usize = answers.iter().flatten().map(|answer| answer.cost).sum();
        for (level, detail) in DETAILS.into_iter().enumerate() {
            let part = |(entry, answer): (_, &Option<_>)| ReportPart {
                entry,
                frame: details::frame(entry, answer.map(|LongText { field, .. }| field), draft.group.is_some(), detail),
                answer: *answer,
                share: Share::Whole,
            };
            let mut parts: Vec<_> = draft.entries.iter().zip(&answers).map(part).collect();
            if wanted <= self.cap() {
                let whole = self.write(draft, &parts, detail)?;
                if self.room.measure(&whole.text) <= self.cap() {
                    return Ok(whole);
                }
            }
            // Errors and lists give way until the answers have a third of the room.
            let least = if level + 2 < DETAILS.len() { wanted.clamp(1, self.cap() / 3) } else { 1 };
            if self.share_out(draft, &mut parts, detail, least)? {
                return self.write(draft, &parts, detail);
            }
        }
        Err(Error::ArgumentLimit(format!(
            "The reply would pass the limit of {} characters. Name fewer sessions.",
            self.room.cap
        )))
    }

    fn cap(self) -> usize {
        self.room.cap.saturating_sub(self.notation.margin())
    }

    fn cost(self, letter: char) -> usize {
        self.notation.escaped_length(letter).unwrap_or_else(|| self.room.cost(letter))
    }

    fn size(self, value: &impl Serialize) -> Result<usize> {
        Ok(self.room.measure(&self.notation.write(value)?))
    }

    /// The result or, where one child has ended badly, its last text.
    fn answer(self, entry: &DraftReport, children: usize) -> Result<Option<LongText<'_>>> {
        let is_closed_alone = children == 1 && entry.fields.contains_key("outcome");
        let field =
            if is_closed_alone && entry.fields.get("result") == Some(&Value::Null) { "last_message" } else { "result" };
        let Some(whole) = text(&entry.fields, field) else { return Ok(None) };
        let chars = whole.chars().count();
        page::chars_from(self.offset, chars)?;
        let mut letters = whole.chars();
        self.offset.checked_sub(1).map(|last| letters.nth(last));
        let rest = letters.as_str();
        let cost = letters.take(self.room.cap + 1).map(|letter| self.cost(letter)).sum();
        Ok(Some(LongText { field, rest, chars, cost }))
    }

    /// Decides each answer's share, unless that would leave the answers less than `least`.
    fn share_out(self, draft: &Draft, parts: &mut [ReportPart], detail: Detail, least: usize) -> Result<bool> {
        let is_alone = parts.len() == 1;
        // What the whole of each answer would add to its smallest share.
        let mut upgrades = Vec::new();
        for (index, part) in parts.iter_mut().enumerate() {
            let Some(answer) = part.answer else { continue };
            let is_paged = is_alone || answer.cost + WRAPPING > self.cap();
            part.share = if is_paged { Share::Page(GLIMPSE) } else { Share::Glimpse };
            let smallest = self.size(&self.fields(part, draft))?;
            match (self.size(&part.frame)? + answer.cost).checked_sub(smallest) {
                _ if is_paged => {}
                Some(upgrade) => upgrades.push((upgrade, index)),
                None => part.share = Share::Whole,
            }
        }
        let used = |parts: &[ReportPart]| Ok(self.room.measure(&self.write(draft, parts, detail)?.text));
        let Some(mut free) = self.cap().checked_sub(used(parts)?).filter(|free| *free >= least) else {
            return Ok(false);
        };
        upgrades.sort_unstable();
        for (upgrade, index) in upgrades {
            let Some(left) = free.checked_sub(upgrade) else { break };
            (free, parts[index].share) = (left, Share::Whole);
        }
        // If each answer is too long for what the others leave, one has to be paged, or no call would get on.
        let is_stuck =
            free > WRAPPING && parts.iter().all(|part| part.answer.is_none() || part.share == Share::Glimpse);
        if let Some(first) = parts.iter_mut().find(|part| is_stuck && part.share == Share::Glimpse) {
            first.share = Share::Page(GLIMPSE);
        }
        let pages = parts.iter().filter(|part| part.share == Share::Page(GLIMPSE)).count();
        // A page's offset, which the hint repeats, grows by a few digits.
        let each = (self.cap().saturating_sub(used(parts)?) / pages.max(1)).saturating_sub(12);
        for part in parts.iter_mut().filter(|part| part.share == Share::Page(GLIMPSE)) {
            part.share = Share::Page(GLIMPSE + each);
        }
        Ok(true)
    }

    fn fields(self, part: &ReportPart, draft: &Draft) -> Fields {
        let mut fields = part.frame.clone();
        let Some(LongText { field, rest, chars, .. }) = part.answer else { return fields };
        let mut left = match part.share {
            Share::Whole => usize::MAX,
            Share::Page(room) => room,
            Share::Glimpse => GLIMPSE,
        };
        let fits = |letter: &char| left.checked_sub(self.cost(*letter)).map(|rest| left = rest).is_some();
        let page: String = rest.chars().take_while(fits).collect();
        let taken = page.chars().count();
        fields.insert(field.into(), page.into());
        if taken < chars {
            fields.insert("result_chars".into(), chars.into());
        }
        let next = self.offset + taken;
        if next < chars {
            fields.insert("next_offset".into(), next.into());
            let target = &part.entry.lasting_name;
            if part.share == Share::Glimpse {
                fields.shift_remove("run_id");
                fields.insert("unread".into(), true.into());
            } else if draft.group.is_some() {
                fields.insert("run_id".into(), target.as_str().into());
            } else {
                let advice = format!(
                    "The text goes on: call sessions_check with session_key {target} and result_offset {next}."
                );
                advise(&mut fields, &advice);
            }
        }
        fields
    }

    fn write(self, draft: &Draft, parts: &[ReportPart], detail: Detail) -> Result<FittedReply> {
        let reports: Vec<_> = parts.iter().map(|part| self.fields(part, draft)).collect();
        let is_unread = |report: &Fields| report.contains_key("unread");
        let handed_over = parts.iter().zip(&reports).filter(|(_, report)| !is_unread(report));
        let news_ids = handed_over.filter_map(|(part, _)| part.entry.news_id.clone()).collect();
        let Some(mut group) = draft.group.clone() else {
            return Ok(FittedReply { text: self.notation.write(&reports[0])?, news_ids });
        };
        for hint in details::hints(&draft.entries, detail) {
            advise(&mut group, &hint);
        }
        if reports.iter().any(is_unread) {
            advise(&mut group, UNREAD_HINT);
        }
        if reports.iter().any(|report| report.contains_key("next_offset") && !is_unread(report)) {
            advise(&mut group, PAGED_HINT);
        }
        group.insert("sessions".into(), reports.into());
        Ok(FittedReply { text: self.notation.write(&group)?, news_ids })
    }
}

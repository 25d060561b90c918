//! A writer that keeps escape sequences and bidirectional overrides from reaching a terminal.

use std::io::{IsTerminal, Result, Write};

use super::escape::is_control_or_bidi;

/// Forwards UTF-8 text. If the destination is a terminal, every control or bidirectional character except newline and
/// tab is replaced by its backslash escape. A file or a pipe receives the exact bytes.
#[derive(Debug)]
pub struct TerminalSafeWriter<W> {
    output: W,
    is_terminal: bool,
    /// The first bytes of a character that the next write completes.
    pending_bytes: Vec<u8>,
}

impl<W: Write + IsTerminal> TerminalSafeWriter<W> {
    pub fn new(output: W) -> Self {
        Self { is_terminal: output.is_terminal(), output, pending_bytes: Vec::new() }
    }
}

impl<W: Write> Write for TerminalSafeWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        if !self.is_terminal {
            return self.output.write(bytes);
        }
        self.pending_bytes.extend_from_slice(bytes);
        let last_chunk = self.pending_bytes.utf8_chunks().last();
        let complete_length = self.pending_bytes.len() - last_chunk.map_or(0, |chunk| chunk.invalid().len());
        let mut escaped = String::with_capacity(complete_length);
        for character in String::from_utf8_lossy(&self.pending_bytes[..complete_length]).chars() {
            if is_control_or_bidi(character) && !matches!(character, '\n' | '\t') {
                escaped.extend(character.escape_default());
            } else {
                escaped.push(character);
            }
        }
        self.pending_bytes.drain(..complete_length);
        self.output.write_all(escaped.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_are_escaped_across_write_boundaries() {
        let text = "é\u{1b}[2J\u{9b}\r\t\u{202e}漢\n";
        for (is_terminal, expected) in [(true, "é\\u{1b}[2J\\u{9b}\\r\t\\u{202e}漢\n"), (false, text)] {
            for chunk_size in 1..=text.len() {
                let mut writer = TerminalSafeWriter { output: Vec::new(), is_terminal, pending_bytes: Vec::new() };
                text.as_bytes().chunks(chunk_size).for_each(|chunk| writer.write_all(chunk).unwrap());
                assert_eq!(String::from_utf8(writer.output).unwrap(), expected);
            }
        }
    }
}

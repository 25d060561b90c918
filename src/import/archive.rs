//! Decompresses a source and lists the files of an archive, within the expansion limit.

use std::io::{Cursor, Read, Write};

use super::error::ParseError;
use super::limits;
use super::origin::Origin;
use crate::Result;
use crate::search::TaskContext;

const CHUNK_BYTES: u64 = 4 << 20;

/// The extensions of compressed files and of archives.
const EXTENSIONS: [&str; 7] = ["gz", "bz2", "xz", "zst", "zip", "tar", "tgz"];

/// A file of an archive or a directory.
pub(super) struct Member {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Returns `file_name` without the extensions of compression and archive formats.
pub(super) fn strip_archive_extensions(mut file_name: &str) -> &str {
    while let Some((stem, extension)) = file_name.rsplit_once('.')
        && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
    {
        file_name = stem;
    }
    file_name
}

/// Whether a file of an archive is data, and not documentation or metadata.
pub(super) fn is_data_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    !name.is_empty()
        && !name.contains("readme")
        && !["license", "meta.", "."].iter().any(|prefix| name.starts_with(prefix))
}

pub(super) struct Extractor<'a> {
    origin: &'a Origin,
    task: &'a TaskContext,
    limit: u64,
}

impl<'a> Extractor<'a> {
    /// `file_bytes` is the size of the source before decompression.
    pub fn new(origin: &'a Origin, task: &'a TaskContext, file_bytes: usize) -> Self {
        Self { origin, task, limit: limits::get_max_expanded_bytes(file_bytes) }
    }

    /// Reads a source that is not compressed, and therefore has no limit.
    pub fn read_source(&self, reader: impl Read, size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|error| self.origin.create_error(error))?;
        self.copy_bytes(reader, &mut bytes, u64::MAX)?;
        Ok(bytes)
    }

    /// Copies at most `limit` bytes and returns the byte count. Checks for cancellation between chunks.
    fn copy_bytes(&self, mut reader: impl Read, writer: &mut impl Write, limit: u64) -> Result<u64> {
        let mut total = 0;
        loop {
            self.task.check_cancelled()?;
            let copied = std::io::copy(&mut reader.by_ref().take(CHUNK_BYTES), writer);
            match copied.map_err(|error| self.origin.create_error(error))? {
                0 => return Ok(total),
                copied if total + copied > limit => {
                    return Err(self.origin.create_error(ParseError::ExpansionLimit(self.limit)));
                }
                copied => total += copied,
            }
        }
    }

    /// Returns the name of the compression format and the decompressed bytes, or `None` if `bytes` is not compressed.
    pub fn decompress(&self, bytes: &[u8]) -> Result<Option<(&'static str, Vec<u8>)>> {
        let (name, decoder): (_, Box<dyn Read>) = match bytes {
            [0x1f, 0x8b, ..] => ("gzip", Box::new(flate2::read::MultiGzDecoder::new(bytes))),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
                ("bzip2", Box::new(bzip2::read::MultiBzDecoder::new(bytes)))
            }
            _ => return Ok(None),
        };
        let mut output = Vec::new();
        self.copy_bytes(decoder, &mut output, self.limit)?;
        Ok(Some((name, output)))
    }

    /// Returns the name of the archive format and its data files, or `None` if `bytes` is no archive or a workbook.
    pub fn list_members(&self, bytes: &[u8]) -> Result<Option<(&'static str, Vec<Member>)>> {
        let (mut members, mut remaining) = (Vec::new(), self.limit);
        let mut add_member = |name: String, reader: &mut dyn Read| {
            let mut bytes = Vec::new();
            remaining -= self.copy_bytes(reader, &mut bytes, remaining)?;
            members.extend(is_data_file(&name).then_some(Member { name, bytes }));
            Ok::<_, crate::Error>(())
        };
        if bytes.get(257..262) == Some(b"ustar") && bytes[..257].contains(&0) {
            let mut archive = tar::Archive::new(Cursor::new(bytes));
            for entry in archive.entries().map_err(|error| self.origin.create_error(error))? {
                let mut entry = entry.map_err(|error| self.origin.create_error(error))?;
                if entry.header().entry_type().is_file() {
                    add_member(String::from_utf8_lossy(&entry.path_bytes()).into(), &mut entry)?;
                }
            }
            return Ok(Some(("tar", members)));
        }
        #[cfg(feature = "spreadsheets")]
        if bytes.starts_with(b"PK\x03\x04") {
            let mut archive =
                zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| self.origin.create_error(error))?;
            let names: Vec<String> =
                archive.file_names().map(|name| name.map(String::from).unwrap_or_default()).collect();
            let is_workbook = names.iter().any(|name| name.contains("xl/workbook.") || name == "content.xml");
            let mut workbook_bytes = 0;
            for (index, name) in names.into_iter().enumerate() {
                let mut file = archive.by_index(index).map_err(|error| self.origin.create_error(error))?;
                if is_workbook {
                    // The declared sizes may be false, so a workbook is decompressed once to measure it.
                    workbook_bytes += self.copy_bytes(file, &mut std::io::sink(), self.limit - workbook_bytes)?;
                } else {
                    add_member(name, &mut file)?;
                }
            }
            return Ok((!is_workbook).then_some(("zip", members)));
        }
        Ok(None)
    }
}

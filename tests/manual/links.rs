//! Every link between documents, and every page that a source file names, must exist.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the fragment by which a link refers to `heading`.
pub fn to_anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Returns the files in and below the directory `path`.
fn list_files(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() {
        true => fs::read_dir(path).unwrap().flat_map(|entry| list_files(&entry.unwrap().path())).collect(),
        false => vec![path.to_owned()],
    }
}

fn list_pages(paths: &[&str]) -> Vec<PathBuf> {
    let files = paths.iter().flat_map(|path| list_files(&Path::new(ROOT).join(path)));
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Returns the text of `page` without its code blocks.
fn read_prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn list_link_targets(page: &Path) -> Vec<String> {
    let text = read_prose(page).split('`').step_by(2).collect::<String>();
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

fn is_valid_link(page: &Path, target: &str) -> bool {
    let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
    let file = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    let is_heading = |line: &str| line.starts_with('#') && to_anchor(line.trim_start_matches(['#', ' '])) == anchor;
    file.exists() && (anchor.is_empty() || read_prose(&file).lines().any(is_heading))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = list_pages(&["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "datasets", "docs"]);
    let links = pages.iter().flat_map(|page| list_link_targets(page).into_iter().map(move |target| (page, target)));
    let (valid, broken): (Vec<_>, Vec<_>) = links.partition(|(page, target)| is_valid_link(page, target));
    assert!(broken.is_empty(), "broken links: {broken:#?}");
    assert!(valid.len() > pages.len(), "too few links were found");
}

#[test]
fn the_readme_links_to_every_page() {
    let targets = list_link_targets(&Path::new(ROOT).join("README.md"));
    let mut pages = list_pages(&["docs"]);
    pages.retain(|page| !targets.iter().any(|target| page.ends_with(target)));
    assert!(pages.is_empty(), "the README does not link to {pages:?}");
}

#[test]
fn every_page_that_a_source_file_names_exists() {
    let files = ["benches", "examples", "migrations", "scripts", "sql", "src", "tests"]
        .iter()
        .flat_map(|directory| list_files(&Path::new(ROOT).join(directory)));
    let references = files.flat_map(|file| {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"/.-#".contains(c));
        let targets = words.filter(|word| word.starts_with("docs/") && word.contains(".md"));
        targets.map(|target| (file.clone(), target.trim_end_matches('.').to_owned())).collect_vec()
    });
    let readme = Path::new(ROOT).join("README.md");
    let (valid, broken): (Vec<_>, Vec<_>) = references.partition(|(_, target)| is_valid_link(&readme, target));
    assert!(broken.is_empty(), "missing pages: {broken:#?}");
    assert!(!valid.is_empty(), "no reference was found");
}

//! The import rules of `CONTRIBUTING.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use syn::visit::{self, Visit};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The layers that must not name a miner.
const MINER_AGNOSTIC_LAYERS: [&str; 5] = ["store", "report", "database", "web", "cli"];

/// The segments of a path, from the crate root.
type ModulePath = Vec<String>;

/// The paths and string literals of one source file, outside its unit tests.
#[derive(Default)]
struct SourceFile {
    module: ModulePath,
    /// Each path as it is written.
    paths: Vec<ModulePath>,
    strings: Vec<String>,
}

impl SourceFile {
    fn add_use_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let extend_prefix = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_use_tree(&extend_prefix(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.paths.push(extend_prefix(&name.ident)),
            syn::UseTree::Rename(rename) => self.paths.push(extend_prefix(&rename.ident)),
            syn::UseTree::Glob(_) => self.paths.push(prefix.to_vec()),
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.add_use_tree(prefix, item)),
        }
    }

    fn to_absolute(&self, path: &[String]) -> ModulePath {
        let parent_count = path.iter().take_while(|segment| *segment == "super").count();
        match path[0].as_str() {
            "crate" => path[1..].to_vec(),
            "self" => [&self.module, &path[1..]].concat(),
            _ => [&self.module[..self.module.len() - parent_count], &path[parent_count..]].concat(),
        }
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect_vec();
        if segments.len() > 1 && ["crate", "super"].contains(&segments[0].as_str()) {
            self.paths.push(segments);
        }
        visit::visit_path(self, path);
    }

    fn visit_lit_str(&mut self, literal: &syn::LitStr) {
        self.strings.push(literal.value());
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

fn list_rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| list_rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned())),
    }
}

fn parse_sources() -> BTreeMap<ModulePath, SourceFile> {
    let source_directory = Path::new(ROOT).join("src");
    let parse_file = |path: PathBuf| {
        let relative_path = path.strip_prefix(&source_directory).unwrap().with_extension("");
        let segments = relative_path.iter().map(|segment| segment.to_str().unwrap().to_owned());
        let module = segments.filter(|segment| segment != "mod" && segment != "lib").collect_vec();
        let mut file = SourceFile { module: module.clone(), ..SourceFile::default() };
        file.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
        (module, file)
    };
    let paths = list_rust_files(&source_directory).into_iter();
    paths.filter(|path| !path.ends_with("main.rs") && !path.ends_with("tests.rs")).map(parse_file).collect()
}

/// Returns the module that defines the item at `path`, following re-exports.
fn resolve_module(files: &BTreeMap<ModulePath, SourceFile>, path: &[String]) -> ModulePath {
    let module_length = (0..=path.len()).rfind(|&length| files.contains_key(&path[..length])).unwrap();
    let file = &files[&path[..module_length]];
    let is_crate_item =
        |target: &ModulePath| target[0] == "crate" || files.contains_key(&file.to_absolute(&target[..1]));
    let reexport = file.paths.iter().find(|target| target.last() == path.get(module_length) && is_crate_item(target));
    reexport.map_or(file.module.clone(), |target| resolve_module(files, &file.to_absolute(target)))
}

/// Returns each pair of an importing and an imported module.
fn list_imports() -> BTreeSet<(ModulePath, ModulePath)> {
    let files = parse_sources();
    let imports = files.values().flat_map(|file| {
        file.paths.iter().map(|path| (file.module.clone(), resolve_module(&files, &file.to_absolute(path))))
    });
    let imports: BTreeSet<_> = imports.filter(|(from, to)| from != to && !from.is_empty() && !to.is_empty()).collect();
    assert!(imports.len() > files.len(), "too few imports were resolved");
    imports
}

/// Returns the name of the miner directory that contains `module`.
fn get_miner_directory(module: &[String]) -> Option<&String> {
    module.get(1).filter(|name| module[0] == "miners" && Path::new(ROOT).join("src/miners").join(name).is_dir())
}

#[test]
fn a_layer_imports_only_earlier_layers() {
    let page = fs::read_to_string(Path::new(ROOT).join("CONTRIBUTING.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Architecture")).unwrap();
    let layers = section.lines().filter_map(|line| line.strip_prefix("| `")?.split(['/', '`']).next()).collect_vec();
    let get_layer_index = |module: &[String]| {
        let index = layers.iter().position(|&layer| layer == module[0]);
        index.unwrap_or_else(|| panic!("CONTRIBUTING.md does not list {}", module[0]))
    };
    let violations = list_imports().into_iter().filter(|(from, to)| get_layer_index(to) > get_layer_index(from));
    assert_eq!(violations.collect_vec(), []);
}

#[test]
fn only_the_registry_imports_a_miner() {
    let violations = list_imports().into_iter().filter(|(from, to)| {
        get_miner_directory(to).is_some() && get_miner_directory(from) != get_miner_directory(to) && *from != ["miners"]
    });
    assert_eq!(violations.collect_vec(), []);
}

#[test]
fn shared_layers_do_not_compare_miner_names() {
    let registry = graphlode::miners::Registry::default();
    let miner_names = registry.iter().map(|miner| miner.info().name).collect_vec();
    for file in parse_sources().values() {
        if file.module.first().is_some_and(|layer| MINER_AGNOSTIC_LAYERS.contains(&layer.as_str())) {
            let names_miner =
                |text: &&String| miner_names.iter().any(|name| text == name || text.contains(&format!("'{name}'")));
            assert_eq!(file.strings.iter().find(names_miner), None, "{:?}", file.module);
        }
    }
}

#[test]
fn no_two_siblings_import_each_other() {
    // Each import, shortened to the two children of the closest common ancestor.
    let sibling_imports: BTreeSet<_> = (list_imports().into_iter())
        .filter_map(|(from, to)| {
            let depth = from.iter().zip(&to).position(|(from, to)| from != to)?;
            Some((from[..=depth].join("::"), to[..=depth].join("::")))
        })
        .collect();
    let cycles =
        sibling_imports.iter().filter(|(from, to)| from < to && sibling_imports.contains(&(to.clone(), from.clone())));
    assert_eq!(cycles.collect_vec(), Vec::<&(String, String)>::new());
}

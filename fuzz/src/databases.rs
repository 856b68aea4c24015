//! SQLite files with odd contents. SQLite's own format is not ours to fuzz, so the input changes cells of a sound file.
//!
//! Each line of the input is `TABLE COLUMN ROW VALUE`. A value that starts with `x` is a blob, and one that starts
//! with `z` a compressed blob.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rusqlite::Connection;
use rusqlite::types::Value;
use seedplan::export::export;
use seedplan::read::ReadOptions;
use seedplan::store::{self, Store, Window};
use seedplan::watch::Watch;

use crate::files::{read_and_ask, read_and_rank};
use crate::write;

const RUNS: &[u8] = b"test,seed,cycle,seconds,status,x,y,\"z {kind=covergroup, goal=2}\"
a,1,n1,2,passed,1,0,2
a,2,n2,3,failed,1,1,0
b,1,n2,9,passed,0,4,1
";

const COVERAGE_PY: &str = "
    CREATE TABLE coverage_schema (version); INSERT INTO coverage_schema VALUES (7);
    CREATE TABLE context (id, context); INSERT INTO context VALUES (1, ''), (2, 't.py::a|run'), (3, 't.py::b|setup');
    CREATE TABLE file (id, path); INSERT INTO file VALUES (1, 'a.py'), (2, 'b.py');
    CREATE TABLE arc (context_id, file_id, fromno, tono); INSERT INTO arc VALUES (2, 1, -1, 2), (3, 1, 2, 3);
    CREATE TABLE line_bits (context_id, file_id, numbits); INSERT INTO line_bits VALUES (2, 2, x'0e'), (3, 2, x'0180');";

pub fn coverage_py(bytes: &[u8], folder: &Path) {
    static SOUND: LazyLock<Vec<u8>> =
        LazyLock::new(|| made(|path| Connection::open(path).unwrap().execute_batch(COVERAGE_PY).unwrap()));
    let path = write(folder.join(".coverage"), &SOUND);
    change(&path, bytes);
    read_and_ask(&[path], &ReadOptions::default(), bytes.len());
}

pub fn store(bytes: &[u8], folder: &Path) {
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| made(|path| assert!(import(path, RUNS))));
    let path = write(folder.join("history.db"), &SOUND);
    change(&path, bytes);
    let window = Window { last: Some(1 + bytes.len() % 2), since: None };
    let options = ReadOptions { store: Some((path.clone(), window)), ..ReadOptions::default() };
    read_and_ask(&[""; 0], &options, bytes.len());
    read_and_rank(&[""; 0], &options, bytes.len());
    _ = Store::open(&path).and_then(|store| export(&store, window, &folder.join("tables"), &Watch::default()));
    import(&path, b"test,seed,cycle,seconds,x,new\nb,7,n3,1,1,1\n");
}

fn import(store: &Path, table: &[u8]) -> bool {
    let table = write(store.with_file_name("runs.csv"), table);
    store::import(store, &[table], &ReadOptions::default(), None, &Watch::default()).is_ok()
}

/// The bytes of the file that `make` writes.
fn made(make: impl FnOnce(&Path)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    make(&folder.path().join("made"));
    fs::read(folder.path().join("made")).unwrap()
}

fn change(path: &Path, changes: &[u8]) {
    let database = Connection::open(path).unwrap();
    database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; BEGIN").unwrap();
    let word = |bytes| str::from_utf8(bytes).ok().filter(|word| word.chars().all(|c| c.is_alphanumeric() || c == '_'));
    for line in changes.split(|&byte| byte == b'\n') {
        let [table, column, row, value] = line.splitn(4, |&byte| byte == b' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        if let [Some(table), Some(column), Some(row)] = [table, column, row].map(word) {
            _ = database.execute(&format!("UPDATE {table} SET {column} = ? WHERE rowid = {row}"), [cell(value)]);
        }
    }
    database.execute_batch("COMMIT").unwrap();
}

fn cell(bytes: &[u8]) -> Value {
    let text = String::from_utf8_lossy(bytes);
    match (bytes, text.parse(), text.parse()) {
        ([], ..) => Value::Null,
        ([b'x', blob @ ..], ..) => Value::Blob(blob.to_vec()),
        ([b'z', blob @ ..], ..) => Value::Blob(zstd::bulk::compress(blob, 1).unwrap()),
        (_, Ok(whole), _) => Value::Integer(whole),
        (_, _, Ok(real)) => Value::Real(real),
        _ => Value::Text(text.into()),
    }
}

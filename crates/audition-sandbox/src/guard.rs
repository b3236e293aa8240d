//! What a sandbox needs to hold real files: shares, covers over parts of them, and a guard that is asked.
//!
//! Mounts hold what exists at the start, and no race can lift them. The guard decides on names that do not
//! exist yet, and the tracer makes those itself, from its own copy of the arguments. The guard's other
//! answers rest on arguments that a second thread can change, so they only back the mounts up.

use std::path::PathBuf;
use std::sync::Arc;

use audition_model::{Action, SandboxPath};

/// A host path to show. No link is followed at either end, so the program may have had a hand in both.
#[derive(Clone, Debug)]
pub struct Share {
    pub host: PathBuf,
    pub at: SandboxPath,
    pub writable: bool,
    pub kind: ShareKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShareKind {
    Plain,
    /// When root starts the sandbox, its user stands in for the owner of these files, if the kernel allows.
    AsOwner,
    Device,
}

/// Something to lay over a part of a share. One whose path has gone is passed over.
#[derive(Clone, Debug)]
pub enum Cover {
    /// A file that cannot be opened.
    File(SandboxPath),
    /// An empty folder.
    Folder(SandboxPath),
    ReadOnly(SandboxPath),
    /// A read-only folder with these files, or a file if the one has no name.
    Copy(SandboxPath, Vec<Replica>),
}

/// A file of a [`Cover::Copy`].
#[derive(Clone, Debug)]
pub struct Replica {
    /// Its path below the cover.
    pub name: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

/// Something that a process is about to do to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Read,
    /// Change or remove what is there.
    Change,
    MakeFile,
    MakeFolder,
    /// Move a folder to or from here, or put a link here: all below it changes at once.
    Graft,
    Connect,
    Run,
}

/// Called on the tracer's thread, while the process waits.
pub trait Guard: Send + Sync {
    /// Links in `path` are resolved, except for [`Attempt::Run`].
    fn permits(&self, attempt: Attempt, path: &SandboxPath) -> bool;
    /// The kernel turned an attempt down, perhaps because nothing was shared there.
    fn failed(&self, attempt: Attempt, path: &SandboxPath);
    /// A connection, a listener or a refused call.
    fn saw(&self, action: &Action, failed: bool);
}

/// With one of these, the tracer enforces and keeps no trace.
#[derive(Clone)]
pub struct Guarding {
    pub guard: Arc<dyn Guard>,
    /// Whether to ask before each opening.
    pub openings: bool,
    /// Whether to ask before each new name.
    pub names: bool,
    /// Without them, it can make only connected pairs, and so can reach no socket in a shared folder.
    pub unix_sockets: bool,
}

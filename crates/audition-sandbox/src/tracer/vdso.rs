//! Takes a program's clock reads out of the vDSO, which no tracer sees.
//!
//! Hiding the vDSO always works, but then each read is a stop, and a runtime makes thousands as it starts.
//! So on x86-64 a program that starts before the clocks are moved gets a private copy with a switch: its
//! clock functions run as ever until the switch is thrown, and make the system call from then on.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use super::tracee::Tracee;

/// More than the image of any kernel.
const MOST_BYTES: usize = 64 << 10;
#[cfg(target_arch = "x86_64")]
const FUNCTIONS: &[(&str, libc::c_long)] = &[
    ("clock_gettime", libc::SYS_clock_gettime),
    ("gettimeofday", libc::SYS_gettimeofday),
    ("time", libc::SYS_time),
];
#[cfg(not(target_arch = "x86_64"))]
const FUNCTIONS: &[(&str, libc::c_long)] = &[];

/// Every process has the same vDSO as ours.
static SWITCHED: LazyLock<Option<Switched>> = LazyLock::new(|| {
    let (ours, mut image) = (Tracee(std::process::id() as i32), vec![0; 64]);
    let (memory, base) = (File::open(ours.proc("mem")).ok()?, base_of(ours)?);
    memory.read_exact_at(&mut image, base).ok()?;
    image.resize(section_table(&image).filter(|table| table.end <= MOST_BYTES)?.end, 0);
    memory.read_exact_at(&mut image, base).ok()?;
    Switched::new(image)
});

struct Switched {
    image: Vec<u8>,
    /// The offset of the byte that is zero until the switch is thrown.
    switch: usize,
}

fn number(image: &[u8], at: usize, size: usize) -> Option<usize> {
    Some(image.get(at..at + size)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
}

/// From the ELF header's `e_shoff` and `e_shnum`.
fn section_table(image: &[u8]) -> Option<std::ops::Range<usize>> {
    let start = number(image, 0x28, 8)?;
    Some(start..start.checked_add(64 * number(image, 0x3c, 2)?)?)
}

impl Switched {
    /// Points the symbols at new code, which takes the place of the section table: no loader reads that.
    fn new(mut image: Vec<u8>) -> Option<Self> {
        const DYNAMIC_SYMBOLS: usize = 11;
        let table = section_table(&image)?;
        // A symbol's value is an offset only if the image was linked at zero.
        let is_at_zero = number(&image, number(&image, 0x20, 8)? + 0x10, 8)? == 0;
        let header =
            table.clone().step_by(64).find(|at| number(&image, at + 4, 4) == Some(DYNAMIC_SYMBOLS))?;
        let (symbols, size) = (number(&image, header + 0x18, 8)?, number(&image, header + 0x20, 8)?);
        let names = number(&image, table.start + 64 * number(&image, header + 0x28, 4)? + 0x18, 8)?;

        let (switch, mut code) = (table.start, vec![0]);
        for symbol in (symbols..symbols + size).step_by(24) {
            let name = image.get(names + number(&image, symbol, 4)?..)?.split(|&byte| byte == 0).next()?;
            let name = name.strip_prefix(b"__vdso_").unwrap_or(name);
            let Some(&(_, call)) = FUNCTIONS.iter().find(|(known, _)| known.as_bytes() == name) else {
                continue;
            };
            let (original, at) = (number(&image, symbol + 8, 8)?, switch + code.len());
            let from = |end: usize, to: usize| (to.wrapping_sub(at + end) as u32).to_le_bytes();
            // cmp byte [switch], 0; je original; mov eax, call; syscall; ret
            code.extend([0x80, 0x3d].into_iter().chain(from(7, switch)).chain([0]));
            code.extend([0x0f, 0x84].into_iter().chain(from(13, original)));
            code.extend([0xb8].into_iter().chain((call as u32).to_le_bytes()).chain([0x0f, 0x05, 0xc3]));
            image[symbol + 8..symbol + 16].copy_from_slice(&(at as u64).to_le_bytes());
        }
        image.get_mut(table)?.get_mut(..code.len())?.copy_from_slice(&code);
        image[0x3c..0x40].fill(0);
        (is_at_zero && code.len() > 1).then_some(Self { image, switch })
    }
}

/// Where the kernel put the vDSO, whatever the stack says by now.
fn base_of(tracee: Tracee) -> Option<u64> {
    let vector = fs::read(tracee.proc("auxv")).ok()?;
    let entry = vector.chunks(16).find(|entry| entry.starts_with(&libc::AT_SYSINFO_EHDR.to_ne_bytes()))?;
    number(entry, 8, 8).map(|base| base as u64)
}

fn overwrite(tracee: Tracee, offset: usize, bytes: &[u8]) -> Option<()> {
    let memory = File::options().write(true).open(tracee.proc("mem")).ok()?;
    memory.write_all_at(bytes, base_of(tracee)? + offset as u64).ok()
}

/// For a thread that has just exec'd.
pub(super) fn take_over(tracee: Tracee, clocks_are_moved: bool) {
    // Some kernels let only the tracing thread write to code, and it is another that throws the switch.
    let install = |switched: &Switched| {
        std::thread::scope(|scope| {
            let writer =
                std::thread::Builder::new().spawn_scoped(scope, || overwrite(tracee, 0, &switched.image));
            writer.ok()?.join().ok()?
        })
    };
    if clocks_are_moved || SWITCHED.as_ref().and_then(install).is_none() {
        hide(tracee);
    }
}

/// For the whole process of this thread. It does no harm to one whose vDSO is hidden.
pub(super) fn throw_switch(tracee: Tracee) -> Option<()> {
    overwrite(tracee, SWITCHED.as_ref()?.switch, &[1])
}

/// Renames the auxiliary-vector entry that says where the vDSO is.
fn hide(tracee: Tracee) -> Option<()> {
    let stack = tracee.stack_pointer()?;
    let mut at = stack + 8 * (tracee.word(stack)? + 2);
    while tracee.word(at)? != 0 {
        at += 8;
    }
    at += 8;
    loop {
        match tracee.word(at)? {
            libc::AT_NULL => return None,
            libc::AT_SYSINFO_EHDR => return tracee.write(at, &libc::AT_IGNORE.to_ne_bytes()),
            _ => at += 16,
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn this_kernels_image_takes_a_switch_and_a_damaged_one_does_not() {
        let switched = SWITCHED.as_ref().unwrap();
        assert_eq!(switched.image[switched.switch..][..3], [0, 0x80, 0x3d]);
        assert!(Switched::new(switched.image[..200].to_vec()).is_none());
        assert!(Switched::new(vec![0xff; 4096]).is_none());
    }
}

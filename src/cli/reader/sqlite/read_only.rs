//! Takes away SQLite's means to change a file.
//!
//! Even a read-only connection creates a missing WAL, deletes a stale one, and sets owners and modes. If a
//! gateway stops between our `stat` and our `open`, that could leave a side file that locks it out.

use std::ffi::CStr;
use std::sync::Once;

use rusqlite::ffi;

pub fn forbid_writes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(system::replace_calls);
}

fn replace(system_call: &CStr, replacement: *const ()) {
    // SAFETY: the default VFS lives for ever, no connection is open yet, and each replacement has the
    // signature that SQLite casts its entry back to.
    let result = unsafe {
        let vfs = ffi::sqlite3_vfs_find(std::ptr::null());
        let replacement = std::mem::transmute::<*const (), unsafe extern "C" fn()>(replacement);
        (*vfs).xSetSystemCall.map(|set| set(vfs, system_call.as_ptr(), Some(replacement)))
    };
    assert_eq!(result, Some(ffi::SQLITE_OK), "SQLite did not let {system_call:?} be replaced");
}

#[cfg(unix)]
mod system {
    use std::ffi::{c_char, c_int};

    use super::replace;

    pub fn replace_calls() {
        replace(c"open", open_read_only as *const ());
        replace(c"unlink", refuse_unlink as *const ());
        replace(c"fchmod", skip_fchmod as *const ());
        replace(c"fchown", skip_fchown as *const ());
    }

    unsafe extern "C" fn open_read_only(path: *const c_char, flags: c_int, _mode: c_int) -> c_int {
        // SAFETY: SQLite passes a C string.
        unsafe {
            libc::open(path, flags & !(libc::O_ACCMODE | libc::O_CREAT | libc::O_EXCL | libc::O_TRUNC) | libc::O_RDONLY)
        }
    }

    extern "C" fn refuse_unlink(_path: *const c_char) -> c_int {
        -1
    }

    extern "C" fn skip_fchmod(_file: c_int, _mode: libc::mode_t) -> c_int {
        0
    }

    extern "C" fn skip_fchown(_file: c_int, _owner: libc::uid_t, _group: libc::gid_t) -> c_int {
        0
    }
}

#[cfg(windows)]
mod system {
    use windows_sys::Win32::Foundation::{ERROR_WRITE_PROTECT, GENERIC_READ, HANDLE, SetLastError};
    use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
    use windows_sys::Win32::Storage::FileSystem::{CreateFileW, OPEN_EXISTING};

    use super::replace;

    pub fn replace_calls() {
        replace(c"CreateFileW", open_read_only as *const ());
        replace(c"DeleteFileW", refuse_delete as *const ());
    }

    unsafe extern "system" fn open_read_only(
        path: *const u16,
        _access: u32,
        sharing: u32,
        security: *const SECURITY_ATTRIBUTES,
        _creation: u32,
        flags: u32,
        template: HANDLE,
    ) -> HANDLE {
        // SAFETY: the pointers are those that SQLite meant for this very call.
        unsafe { CreateFileW(path, GENERIC_READ, sharing, security, OPEN_EXISTING, flags, template) }
    }

    extern "system" fn refuse_delete(_path: *const u16) -> i32 {
        // SAFETY: it only sets a number of this thread's. SQLite would try again after "access denied".
        unsafe { SetLastError(ERROR_WRITE_PROTECT) };
        0
    }
}

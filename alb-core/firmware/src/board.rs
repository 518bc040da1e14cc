//! All that is particular to the MPS2 AN386 board: its clock and its first UART.

use core::convert::Infallible;
use cortex_m::{asm, interrupt, peripheral::NVIC};
use embedded_io::{ErrorType, Read, Write};

pub const CLOCK_HZ: u32 = 25_000_000;
const BAUD: u32 = 1_000_000;

const DATA: *mut u32 = 0x4000_4000 as _;
const STATE: *mut u32 = 0x4000_4004 as _;
const CONTROL: *mut u32 = 0x4000_4008 as _;
const CLEAR_INTERRUPT: *mut u32 = 0x4000_400C as _;
const BAUD_DIVIDER: *mut u32 = 0x4000_4010 as _;

/// Bits of `STATE`, where they mean full, of `CONTROL`, where they mean enabled, and of `CLEAR_INTERRUPT`.
const TRANSMITTER: u32 = 1;
const RECEIVER: u32 = 2;
/// A bit of `CONTROL`.
const INTERRUPT_ON_RECEIPT: u32 = 8;

#[derive(Clone, Copy)]
struct Receipt;

// SAFETY: this is the number of the first UART's receive interrupt.
unsafe impl interrupt::InterruptNumber for Receipt {
    fn number(self) -> u16 {
        0
    }
}

/// No interrupt of the board's is ever taken, so one entry does for the whole table.
#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [usize; 1] = [0];

/// A UART with one byte of buffer each way.
pub struct Uart;

impl Uart {
    pub fn enable() -> Self {
        // SAFETY: these are the UART's registers, which alias no memory.
        unsafe {
            BAUD_DIVIDER.write_volatile(CLOCK_HZ / BAUD);
            CONTROL.write_volatile(TRANSMITTER | RECEIVER | INTERRUPT_ON_RECEIPT);
        }
        Self
    }
}

fn is_full(buffer: u32) -> bool {
    // SAFETY: as in `enable`.
    unsafe { STATE.read_volatile() & buffer != 0 }
}

/// The interrupt only ends the sleep, and has no handler. Any other interrupt ends it too.
fn sleep_until_receipt() {
    interrupt::free(|_| {
        // SAFETY: as in `enable`. The interrupt is masked again before it could be taken.
        unsafe {
            CLEAR_INTERRUPT.write_volatile(RECEIVER);
            NVIC::unpend(Receipt);
            NVIC::unmask(Receipt);
        }
        if !is_full(RECEIVER) {
            asm::wfi();
        }
        NVIC::mask(Receipt);
    });
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl Read for Uart {
    fn read(&mut self, into: &mut [u8]) -> Result<usize, Infallible> {
        let Some(byte) = into.first_mut() else { return Ok(0) };
        while !is_full(RECEIVER) {
            sleep_until_receipt();
        }
        // SAFETY: as in `enable`.
        *byte = unsafe { DATA.read_volatile() } as u8;
        Ok(1)
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        for &byte in bytes {
            self.flush()?;
            // SAFETY: as in `enable`.
            unsafe { DATA.write_volatile(byte.into()) };
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        while is_full(TRANSMITTER) {}
        Ok(())
    }
}

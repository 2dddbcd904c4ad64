//! Integer mixing. A size is a number of blocks or keys.

use super::job::{EXACT, Job};
use std::array::from_fn;

type Block = [u8; 16];

/// The example of FIPS-197, appendix C.1.
const KEY: Block = 0x000102030405060708090a0b0c0d0e0f_u128.to_be_bytes();
const PLAIN: Block = 0x00112233445566778899aabbccddeeff_u128.to_be_bytes();
const CIPHER: Block = 0x69c4e0d86a7b0430d8cdb78070b4c55a_u128.to_be_bytes();

pub fn aes(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("aes"));
    let host = Aes::new(KEY);
    assert_eq!(host.encrypt(PLAIN), CIPHER);
    let mut blocks = job.draw(n, |random| random.u128(..).to_le_bytes());
    blocks[0] = PLAIN;
    let table = job.input(&host.sbox.map(|s| [double(s), s, s, double(s) ^ s]));
    let (plain, keys, cipher) = (job.input(&blocks), job.input(&host.keys), job.output::<Block>(n));
    job.launch("aes", &[&plain, &cipher, &keys, &table, &n], [n], [group]);
    job.expect::<u8, _>(cipher, EXACT, || blocks.into_iter().flat_map(move |b| host.encrypt(b)));
    job
}

/// Multiplies by two in AES's field.
fn double(byte: u8) -> u8 {
    (byte << 1) ^ ((byte >> 7) * 0x1b)
}

/// AES-128 a byte at a time, as the standard states it.
struct Aes {
    sbox: [u8; 256],
    keys: [Block; 11],
}

impl Aes {
    fn new(key: Block) -> Self {
        // The powers of three are all the field's units, so reading them backwards inverts.
        let powers = std::iter::successors(Some(1), |&power| Some(double(power) ^ power));
        let powers: Vec<u8> = powers.take(256).collect();
        let mut sbox = [0x63; 256];
        for (&power, inverse) in powers.iter().zip(powers.iter().rev()) {
            sbox[usize::from(power)] = (0..5).fold(0x63, |sum, by| sum ^ inverse.rotate_left(by));
        }

        let (mut keys, mut constant) = ([key; 11], 1);
        for round in 1..11 {
            let last = keys[round - 1];
            let mut word: [u8; 4] = from_fn(|row| sbox[usize::from(last[12 + (row + 1) % 4])]);
            word[0] ^= constant;
            constant = double(constant);
            keys[round] = from_fn(|i| {
                word[i % 4] ^= last[i];
                word[i % 4]
            });
        }
        Self { sbox, keys }
    }

    fn encrypt(&self, plain: Block) -> Block {
        let mut state: Block = from_fn(|i| plain[i] ^ self.keys[0][i]);
        for round in 1..11 {
            let mut shifted = [0; 16];
            for i in 0..16 {
                shifted[i] = self.sbox[usize::from(state[(i + 4 * (i % 4)) % 16])];
            }
            for (i, byte) in state.iter_mut().enumerate() {
                let row = |down: usize| shifted[i / 4 * 4 + (i + down) % 4];
                let mixed = double(row(0) ^ row(1)) ^ row(1) ^ row(2) ^ row(3);
                *byte = self.keys[round][i] ^ if round < 10 { mixed } else { row(0) };
            }
        }
        state
    }
}

pub fn arx_hash(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("arx_hash"));
    let salt: [u32; 16] = from_fn(|_| job.random.u32(..));
    let keys = job.draw(n, |random| random.u32(..));
    let (input, constants, hashes) = (job.input(&keys), job.input(&salt), job.output::<u32>(n));
    job.launch("arx_hash", &[&input, &constants, &hashes, &n], [n], [group]);
    job.expect::<u32, _>(hashes, EXACT, move || keys.into_iter().map(move |key| hash(salt, key)));
    job
}

fn hash(mut state: [u32; 16], key: u32) -> u32 {
    state[12] = key;
    for round in 0..20 {
        for column in 0..4 {
            // Odd rounds work on diagonals.
            let cell = |row: usize| 4 * row + (column + row * (round % 2)) % 4;
            let (a, b, c, d) = (cell(0), cell(1), cell(2), cell(3));
            let mut mix = |sum: usize, term: usize, mixed: usize, by| {
                state[sum] = state[sum].wrapping_add(state[term]);
                state[mixed] = (state[mixed] ^ state[sum]).rotate_left(by);
            };
            mix(a, b, d, 16);
            mix(c, d, b, 12);
            mix(a, b, d, 8);
            mix(c, d, b, 7);
        }
    }
    state.into_iter().fold(0, |hash, word| hash ^ word)
}

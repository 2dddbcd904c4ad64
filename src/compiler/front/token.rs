//! Tokens, shared by the preprocessor and the parser.

use super::names::{Name, Names};
use super::source::Pos;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// White space comes before it.
    pub spaced: bool,
    /// It named a macro inside that macro's own expansion, and so is never expanded.
    pub painted: bool,
    /// The spelling, unless the kind tells it.
    pub name: Name,
    /// For a token from a macro's body, where the macro was used.
    pub pos: Pos,
}

/// Declares the kinds of token, the punctuators with their spellings and digraphs.
macro_rules! kinds {
    ($($kind:ident $first:literal $($other:literal)*,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            Identifier,
            /// Told from identifiers only after preprocessing.
            Keyword(Keyword),
            Number,
            Character,
            String,
            /// A byte that begins no token, or a literal that is not closed on its line.
            Stray,
            UnclosedComment,
            Newline,
            End,
            /// A pragma on its way through macro expansion, named by its text.
            Pragma,
            /// The named macro's expansion ends here.
            EndOfMacro,
            $($kind,)*
        }

        impl Kind {
            /// The longest punctuator that begins `text`, and its length.
            pub fn punctuator(text: &[u8]) -> Option<(Self, usize)> {
                let longest = match text {
                    [b'(' | b')' | b',' | b';' | b'[' | b']' | b'{' | b'}', ..] => 1,
                    [_, second, ..] if !second.is_ascii_punctuation() => 1,
                    _ => text.len().min(4),
                };
                (1..=longest).rev().find_map(|length| match &text[..length] {
                    $($first $(| $other)* => Some((Self::$kind, length)),)*
                    _ => None,
                })
            }

            pub fn spelling(self) -> Option<&'static [u8]> {
                match self {
                    $(Self::$kind => Some($first),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    OpenParen b"(", CloseParen b")", OpenBracket b"[" b"<:", CloseBracket b"]" b":>",
    OpenBrace b"{" b"<%", CloseBrace b"}" b"%>", Hash b"#" b"%:", HashHash b"##" b"%:%:",
    Dot b".", Arrow b"->", Ellipsis b"...", Comma b",", Semicolon b";", Colon b":", Question b"?",
    Plus b"+", Minus b"-", Star b"*", Slash b"/", Percent b"%", Amp b"&", Pipe b"|", Caret b"^",
    Tilde b"~", Bang b"!", Shl b"<<", Shr b">>", PlusPlus b"++", MinusMinus b"--",
    Less b"<", Greater b">", LessEqual b"<=", GreaterEqual b">=", EqualEqual b"==", NotEqual b"!=",
    AmpAmp b"&&", PipePipe b"||", Equal b"=", PlusEqual b"+=", MinusEqual b"-=", StarEqual b"*=",
    SlashEqual b"/=", PercentEqual b"%=", AmpEqual b"&=", PipeEqual b"|=", CaretEqual b"^=",
    ShlEqual b"<<=", ShrEqual b">>=",
}

impl Kind {
    /// How tightly a binary operator binds, from 1 up; 0 for any other token.
    pub fn precedence(self) -> u8 {
        match self {
            Self::PipePipe => 1,
            Self::AmpAmp => 2,
            Self::Pipe => 3,
            Self::Caret => 4,
            Self::Amp => 5,
            Self::EqualEqual | Self::NotEqual => 6,
            Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual => 7,
            Self::Shl | Self::Shr => 8,
            Self::Plus | Self::Minus => 9,
            Self::Star | Self::Slash | Self::Percent => 10,
            _ => 0,
        }
    }

    /// The operator that a compound assignment applies.
    pub fn compounded(self) -> Option<Self> {
        Some(match self {
            Self::PlusEqual => Self::Plus,
            Self::MinusEqual => Self::Minus,
            Self::StarEqual => Self::Star,
            Self::SlashEqual => Self::Slash,
            Self::PercentEqual => Self::Percent,
            Self::AmpEqual => Self::Amp,
            Self::PipeEqual => Self::Pipe,
            Self::CaretEqual => Self::Caret,
            Self::ShlEqual => Self::Shl,
            Self::ShrEqual => Self::Shr,
            _ => return None,
        })
    }

    /// A punctuator, for a message.
    pub fn text(self) -> std::borrow::Cow<'static, str> {
        String::from_utf8_lossy(self.spelling().unwrap_or_default())
    }
}

macro_rules! keywords {
    ($($keyword:ident $($spelling:literal)+,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($keyword,)*
        }

        impl Keyword {
            pub fn spelled(text: &[u8]) -> Option<Self> {
                match text {
                    $($($spelling)|+ => Some(Self::$keyword),)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    Void b"void", Bool b"bool" b"_Bool", Char b"char", Short b"short", Int b"int", Long b"long",
    Half b"half", Float b"float", Double b"double", Signed b"signed" b"__signed" b"__signed__",
    Unsigned b"unsigned", Struct b"struct", Union b"union", Enum b"enum",
    Typeof b"typeof" b"__typeof" b"__typeof__",
    Const b"const" b"__const" b"__const__", Volatile b"volatile" b"__volatile" b"__volatile__",
    Restrict b"restrict" b"__restrict" b"__restrict__",
    Global b"global" b"__global", Local b"local" b"__local", Constant b"constant" b"__constant",
    Private b"private" b"__private", GenericSpace b"generic" b"__generic", Pipe b"pipe",
    ReadOnly b"read_only" b"__read_only", WriteOnly b"write_only" b"__write_only",
    ReadWrite b"read_write" b"__read_write",
    Typedef b"typedef", Extern b"extern", Static b"static", Automatic b"auto" b"register",
    Inline b"inline" b"__inline" b"__inline__", Noreturn b"_Noreturn", Kernel b"kernel" b"__kernel",
    Attribute b"__attribute__" b"__attribute", Alignas b"_Alignas", Extension b"__extension__",
    If b"if", Else b"else", Switch b"switch", Case b"case", Default b"default", While b"while",
    Do b"do", For b"for", Goto b"goto", Continue b"continue", Break b"break", Return b"return",
    Sizeof b"sizeof", Alignof b"_Alignof" b"__alignof" b"__alignof__", VecStep b"vec_step",
    StaticAssert b"_Static_assert", Generic b"_Generic", Asm b"__asm" b"__asm__",
}

impl Token {
    pub fn new(kind: Kind, name: Name, pos: Pos) -> Self {
        Self { kind, spaced: false, painted: false, name, pos }
    }

    pub fn spelling<'a>(&self, names: &'a Names) -> &'a [u8] {
        self.kind.spelling().unwrap_or_else(|| names.bytes(self.name))
    }

    /// For a message.
    pub fn describe(&self, names: &Names) -> String {
        match self.kind {
            Kind::End | Kind::Newline => "nothing more".into(),
            _ => format!("'{}'", String::from_utf8_lossy(self.spelling(names))),
        }
    }
}

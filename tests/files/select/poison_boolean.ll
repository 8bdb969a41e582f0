; run: O0 O2
; A poison `i1` that a select rejects must not leave bits above the lowest in its result.

@one = global i8 1

define i32 @main() {
  %byte = load volatile i8, ptr @one
  %a = trunc i8 %byte to i1
  %poison = or disjoint i1 %a, true
  %either = select i1 %a, i1 true, i1 %poison
  %number = zext i1 %either to i32
  %status = sub i32 %number, 1
  ret i32 %status
}

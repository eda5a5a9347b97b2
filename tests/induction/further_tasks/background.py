"""Background functions: the examples of each, and its general rules."""

from .inputs import PAIRS, grid, lists, sequences, with_x
from .writing import equations, show

ADD = (
    "".join(f"add({n},Y) = {'s(' * n}Y{')' * n}\n" for n in range(14)),
    "add(0,Y) = Y; add(s(X),Y) = s(add(X,Y))",
)
MULT = (
    equations("mult", lambda a, b: a * b, grid(range(7), range(7))),
    "mult(0,Y) = 0; mult(s(X),Y) = plus(Y,mult(X,Y)); plus(0,Y) = Y; plus(s(X),Y) = s(plus(X,Y))",
)
APPEND = (
    equations("append", lambda a, b: a + b, grid(lists(4), lists(4, names="PQRS"))),
    "append([],L) = L; append([X|T],L) = [X|append(T,L)]",
)
OPEN_APPEND = (
    "append([],L) = L\n" + "".join(f"append({show(xs)},L) = {show(xs)[:-1]}|L]\n" for xs in lists(7, 1)),
    APPEND[1],
)
LEQ = (
    equations("leq", lambda a, b: a <= b, PAIRS),
    "leq(0,Y) = true; leq(s(X),0) = false; leq(s(X),s(Y)) = leq(X,Y)",
)
MAX = (equations("max", max, PAIRS), "max(0,Y) = Y; max(X,0) = X; max(s(X),s(Y)) = s(max(X,Y))")
EVEN = (
    equations("even", lambda n: n % 2 == 0, grid(range(4))),
    "even(0) = true; even(1) = false; even(s(s(N))) = even(N)",
)
OR = (
    equations("or", lambda a, b: a or b, grid([False, True], [False, True])),
    "or(true,X) = true; or(false,X) = X",
)
AND = (
    equations("and", lambda a, b: a and b, grid([False, True], [False, True])),
    "and(true,X) = X; and(false,X) = false",
)
MINUS = (
    equations("minus", lambda a, b: max(a - b, 0), grid(range(7), range(7))),
    "minus(X,0) = X; minus(0,Y) = 0; minus(s(X),s(Y)) = minus(X,Y)",
)
MEMBER = (
    equations("member", lambda x, xs: x in xs, grid("X", with_x(3))),
    "member(X,[]) = false; member(X,[X|T]) = true; member(X,[Y|T]) = member(X,T)",
)
LENGTH = (equations("length", len, grid(lists(4))), "length([]) = 0; length([X|T]) = s(length(T))")
SPLITS = (
    equations("low", lambda p, xs: [x for x in xs if x <= p], grid(range(3), sequences(range(3), 2)))
    + equations("high", lambda p, xs: [x for x in xs if x > p], grid(range(3), sequences(range(3), 2))),
    "low(P,[]) = []; low(P,[X|T]) = [X|low(P,T)] if leq(X,P); low(P,[X|T]) = low(P,T); high(P,[]) = []; "
    "high(P,[X|T]) = high(P,T) if leq(X,P); high(P,[X|T]) = [X|high(P,T)]; " + LEQ[1],
)
SNOC = (
    equations("snoc", lambda xs, x: [*xs, x], grid(lists(3), "X")),
    "snoc([],X) = [X]; snoc([Y|T],X) = [Y|snoc(T,X)]",
)
REVERSE = (
    equations("reverse", lambda xs: xs[::-1], grid(lists(4))),
    "reverse([]) = []; reverse([X|T]) = snoc(reverse(T),X); " + SNOC[1],
)

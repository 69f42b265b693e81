A right-hand side
rhsrd case 1   r             6             1             6
(3E8.1)
  1.0E+0  2.0E+0  3.0E+0
  4.0E+0  5.0E+0  6.0E+0

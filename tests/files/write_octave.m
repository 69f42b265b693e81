% Writes octave/, from scipy/several.mat. Run it in this folder.
load scipy/several.mat
A = K; Z = M; b = f(:); c = b + 1i * flipud(b); F = full(A);
notes = {'a cell', struct('A', eye(6))};
Problem = struct('name', 'a/problem', 'Zeros', speye(6), 'aux', struct('A', eye(6)), 'notes', {notes}, 'A', A, 'id', 1, 'b', b, 'x', A \ b);
save_header_format_string('# Created by Octave');
mkdir octave; cd octave
save system.txt notes A b
save complex_system.txt Z c
save problem.txt Problem
save A_full.txt F
save -v6 complex_system.mat Z c
save -v7 problem.mat Problem
save -ascii -double b_ascii.txt b
csvwrite('c.csv', c);
[i, j, v] = find(A); T = [i j v];
save -ascii -double triplets.txt T
L = A ~= 0;
save -v6 logical.mat L
b = 1:6; f = b'; P = eye(6)(:, 6:-1:1);
save range.txt A b f P

/** The template of the classes that BigProgram defines. */
public class Class00000 {
    int a() { return 0; }
    int b() { return 0; }
    int c() { return 0; }
    int d() { return 0; }
    int e() { return 0; }
    int f() { return 0; }
    int g() { return 0; }
    int h() { return 0; }
    int i() { return 0; }
    int j() { return 0; }
}

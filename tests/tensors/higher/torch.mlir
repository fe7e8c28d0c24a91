!a = !torch.vtensor<[2,3],f32>
!b = !torch.vtensor<[3,4],f32>
!c = !torch.vtensor<[2,4],f32>
func.func @main(%a: !a, %b: !b) -> !torch.vtensor<[2],f32> {
  %c = torch.aten.matmul %a, %b : !a, !b -> !c
  %d = torch.aten.tanh %c : !c -> !c
  %one = torch.constant.int 1
  %false = torch.constant.bool false
  %none = torch.constant.none
  %axes = torch.prim.ListConstruct %one : (!torch.int) -> !torch.list<int>
  %e = torch.aten.sum.dim_IntList %d, %axes, %false, %none
      : !c, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[2],f32>
  return %e : !torch.vtensor<[2],f32>
}

#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d1)>
#map3 = affine_map<(d0, d1) -> (d0)>
#map4 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @main_graph(%arg0: tensor<1x1x5x3xf32>) -> tensor<1x10xf32> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant dense<[[[[-1.3754859, 1.50002933, -1.56300867], [-0.583529651, -0.355174512, 0.757508933], [0.620596826, 1.60164952, 0.626400352]]], [[[0.168074772, -0.221777648, 0.698774576], [-2.14587474, -2.95396757, 1.37114692], [0.377489865, 0.779027163, 0.474749833]]]]> : tensor<2x1x3x3xf32>
    %cst_2 = arith.constant dense<[0.11714606, 1.44676292]> : tensor<2xf32>
    %cst_3 = arith.constant dense<"0x1C38673E7FD36EBDF7F03EBE8CA265BF12719FBF919A86BFA4A0D73EFCA475BFC59D5A3FCD60753FF1FBB4BF4D33653FFBE9C93E4B781EBF8FBAFDBD942688BE43E8C4BE8AA4B4BE188785BF6BFA51BFEE9B7CBF81AFCFBF3BF88A3FD927A83ED840A1BF877591BD119B29BF305817BF636961BF1E572DBE4D8B433F1591603FA1CBA0BE22C937BF954BCABE93AD67BF2C1826BF39951E3F401669BF19BB4DBE62F20C3FACD52DBFFD4754BFB5A81F3FFE2F04BF621A3F3F0024BC3EA10509BEC052D3BEBAE410BF57CD52BF35D81B3FC77419BFBD28AD3EDD41703F413310BF813068BEE945B2BC85C90EBF0FAE8DBE415EA2BF792185BE6B2D7A3EA177A33E63B4503F60E6CF3D9881F83C9404A2BED6948CBF94614FBD2CC233BF1725493FFCD65F3F88A4B4BE97FA0CC07FA79ABF16E675BD5E38DABE138C6D3F91355F3F5C4628BF71F3973FB1484EBF6C4E15BFAE5E47BF9C6A8BBF02BDAB3F0EB32DBFB5FA53BF526F0ABE8346DABF7C2464BFF23588BD63FE333EF107423FD7F6D0BEA26FDBBFBD9478BFC078303E120B21BE50C5F93ECC153EBE380E52BF618BB7BEB66697BEBC66C9BF5F446ABEB4991DBFAD71973FB880413FDF3A2DBFE801E6BD4DED1CBF1AEE0EBFCE0D143FE30FCC3EED0439BF91044BBF9A569EBFA49742BD8898983D414D043FCB82793F8EB2463F2B8E47BF7162F83EC9761BBE1FC091BFF46978BE869AB4BFF36685BF897A53BF3B619CBF12DDCB3E52BA643F46146CBF44438C3F8E37E63E0A88C4BE1832313EB3C43EBFFDC18DBFB78298BFB9D384BFCEED48BFE03B3A3E073404BF38AB733F7ED8763F6543193E12B8123FB4491CBF1B9C0AC056C00FBEC7FE68BF3AE7183FB65A76BF9D5507BFA045AABF6E304B3E2B3E3E3FDC5D91BE155B9ABFE6BCE6BE9D830F3EE61CC23C861A51BF6856DCBE000AE0BEBACC81BFAA74B83F834571BF65B476BFF8B5C9BE2BC06E3FD601243FCC1B2BBFD867043E4A1A4EBF98902ABEDD6CDC3E8EC262BFF4E207C058F3F8BCBC3D2DBFFAE7483F5A60833F35727E3F8F18ABBF60CC4A3D4136B13DBF18E63D6E9D883F6F9B21BFC5C8ACBE038889BE3965B0BF5EFD02BFDB9AFD3E3A246BBF646FC33F9E48883E0FBE86BFEE6B4ABF09E697BF4D91D7BECB591BBFC4D340BFFC473FBFE13042BE3FEC67BFF02106BF93E50BBD54C947BFCC2E0CBFC7D3A7BEB214A4BFAE7FF33D481F4C3FA0E678BF6BDF45BF9CA8C63E0A9963BF9ADAC43E543B473FCF5892BF898229BFC59E5FBFEB4CBBBE0571053F1CBCAEBE172F793E4434873FE00EBE3E99C420BF26F5FA3EC709BFBE18D1883F5F7B803F1E6D8DBE9FB5253F6B51983C1281C33EEF26E43D8793153FFC929CBE295C9E3F65B9ACBF7C27193F3702C5BEE6B107BD88B901BEBC91413FADF11BBF936FF3BECED937BEE33A16BE5B7638BFF0FE86BEECAF9BBBCA2F9EBF7D557E3E2AD33BBF7E5E63BFE6CB82BF7AA431BF9C7C52BF0239B7BF37056ABF2F2830BE585C253FDE919A3ED99A343F98CD8FBE1A18433E7351ED3C24709FBEAD4704C0BF05AC3E920FAEBC7EC5EB3E282280BEEECFADBF67CC23BF311F1CBF241D8BBE37160C3E715E72BFFF0B91BF226592BE505FD6BF2DBDBEBFC43137BF69C165BF27C0953F8580443F108B52BE85AB263C6A9EB9BF4CE617BE"> : tensor<10x30xf32>
    %cst_4 = arith.constant dense<[0.374097109, -0.567848802, 0.0803839042, -0.395347863, 0.523346066, -0.367149681, 0.369546086, 0.640563846, 0.275164694, -0.327678084]> : tensor<10xf32>
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<1x1x5x3xf32> to tensor<1x1x7x5xf32>
    %0 = tensor.empty() : tensor<1x2x5x3xf32>
    %broadcasted = linalg.broadcast ins(%cst_2 : tensor<2xf32>) outs(%0 : tensor<1x2x5x3xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded, %cst_1 : tensor<1x1x7x5xf32>, tensor<2x1x3x3xf32>) outs(%broadcasted : tensor<1x2x5x3xf32>) -> tensor<1x2x5x3xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1 : tensor<1x2x5x3xf32>) outs(%0 : tensor<1x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.cmpf ugt, %in, %cst : f32
      %20 = arith.select %19, %in, %cst : f32
      linalg.yield %20 : f32
    } -> tensor<1x2x5x3xf32>
    %collapsed = tensor.collapse_shape %2 [[0], [1, 2, 3]] : tensor<1x2x5x3xf32> into tensor<1x30xf32>
    %3 = tensor.empty() : tensor<30x10xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<10x30xf32>) outs(%3 : tensor<30x10xf32>) permutation = [1, 0] 
    %4 = tensor.empty() : tensor<1x10xf32>
    %5 = linalg.fill ins(%cst : f32) outs(%4 : tensor<1x10xf32>) -> tensor<1x10xf32>
    %6 = linalg.matmul ins(%collapsed, %transposed : tensor<1x30xf32>, tensor<30x10xf32>) outs(%5 : tensor<1x10xf32>) -> tensor<1x10xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%6, %cst_4 : tensor<1x10xf32>, tensor<10xf32>) outs(%4 : tensor<1x10xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %19 = arith.addf %in, %in_5 : f32
      linalg.yield %19 : f32
    } -> tensor<1x10xf32>
    %8 = tensor.empty() : tensor<1xi64>
    %9 = linalg.fill ins(%c0_i64 : i64) outs(%8 : tensor<1xi64>) -> tensor<1xi64>
    %10 = tensor.empty() : tensor<1xf32>
    %11 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<1xf32>) -> tensor<1xf32>
    %12:2 = linalg.generic {indexing_maps = [#map1, #map3, #map3], iterator_types = ["parallel", "reduction"]} ins(%7 : tensor<1x10xf32>) outs(%11, %9 : tensor<1xf32>, tensor<1xi64>) {
    ^bb0(%in: f32, %out: f32, %out_5: i64):
      %19 = linalg.index 1 : index
      %20 = arith.index_cast %19 : index to i64
      %21 = arith.maximumf %in, %out : f32
      %22 = arith.cmpf ogt, %in, %out : f32
      %23 = arith.select %22, %20, %out_5 : i64
      linalg.yield %21, %23 : f32, i64
    } -> (tensor<1xf32>, tensor<1xi64>)
    %expanded = tensor.expand_shape %12#0 [[0, 1]] output_shape [1, 1] : tensor<1xf32> into tensor<1x1xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map4, #map1], iterator_types = ["parallel", "parallel"]} ins(%7, %expanded : tensor<1x10xf32>, tensor<1x1xf32>) outs(%4 : tensor<1x10xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %19 = arith.subf %in, %in_5 : f32
      linalg.yield %19 : f32
    } -> tensor<1x10xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<1x10xf32>) outs(%4 : tensor<1x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.exp %in : f32
      linalg.yield %19 : f32
    } -> tensor<1x10xf32>
    %15 = tensor.empty() : tensor<1x1xf32>
    %16 = linalg.fill ins(%cst : f32) outs(%15 : tensor<1x1xf32>) -> tensor<1x1xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map4], iterator_types = ["parallel", "reduction"]} ins(%14 : tensor<1x10xf32>) outs(%16 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.addf %in, %out : f32
      linalg.yield %19 : f32
    } -> tensor<1x1xf32>
    %18 = linalg.generic {indexing_maps = [#map1, #map4, #map1], iterator_types = ["parallel", "parallel"]} ins(%14, %17 : tensor<1x10xf32>, tensor<1x1xf32>) outs(%4 : tensor<1x10xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %19 = arith.divf %in, %in_5 : f32
      linalg.yield %19 : f32
    } -> tensor<1x10xf32>
    return %18 : tensor<1x10xf32>
  }
}

